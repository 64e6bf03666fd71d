"""Claude Code's session logs: where they are, and which files belong together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..base.log import LogFiles, LogReader, Section, StartOf, folder, stem
from .log_transcript import TranscriptTree

_SIDE_CALLS = Path("model-calls", "calls.jsonl.record")
_AGENT_PREFIX = "agent-"
_OWN_RECORD = re.compile(
    rb'"parentUuid"\s*:\s*[n"]|"leafUuid"\s*:|"type"\s*:\s*"(?:file-history-snapshot|queue-operation)"'
)
_SESSION_NAME = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\.jsonl(?:\.\w+)?")
_SESSION_ID = re.compile(rb'"sessionId"\s*:\s*"([\w-]+)"')


class ClaudeLog(LogReader):
    """The transcript of one session or sub-agent, with its share of the session's side calls."""

    client = "claude"
    dialect = "anthropic"

    def __init__(self, path: Path, files: LogFiles) -> None:
        super().__init__(path, files)
        name = stem(path)
        self._agent = name.removeprefix(_AGENT_PREFIX) if name.startswith(_AGENT_PREFIX) else None
        self._transcript = TranscriptTree(files, name, self._agent)

    @staticmethod
    def places(home: Path, environment: Mapping[str, str]) -> list[Path]:
        if environment.get("CLAUDE_CONFIG_DIR"):
            return [Path(environment["CLAUDE_CONFIG_DIR"], "projects")]
        # Some versions of 1.0 followed the XDG convention.
        return [home / ".claude/projects", folder(environment, "XDG_CONFIG_HOME", home / ".config") / "claude/projects"]

    @staticmethod
    def claims(start: bytes) -> bool:
        return bool(_OWN_RECORD.search(start))

    @staticmethod
    def is_named_so(path: Path) -> bool:
        if path.parent.name == "subagents":
            return path.name.startswith(_AGENT_PREFIX) and ".jsonl" in path.name
        return path.parent.parent.name == "projects" and bool(_SESSION_NAME.fullmatch(path.name))

    @staticmethod
    def companions(paths: Sequence[Path], start_of: StartOf) -> list[Path]:
        found = [file for path in paths for file in (path.parent / stem(path)).glob("subagents/**/agent-*.jsonl*")]
        # Before 2.1, a sub-agent's log lay beside its session's.
        sessions = {stem(path).encode() for path in paths}
        for project in {path.parent for path in paths}:
            for file in project.glob("agent-*.jsonl*"):
                if (session := _SESSION_ID.search(start_of(file))) and session[1] in sessions:
                    found.append(file)
        return found

    def read(self, only: int | None = None) -> Iterator[Section]:
        for record in self._side_records():
            self._transcript.side_calls.add(record)
        for record in self.files.records(self.path):
            self._transcript.add(record)
        yield Section(0, self._transcript.changed_calls())

    def _side_records(self) -> Iterator[dict[str, object]]:
        if self._agent is None:
            return self.files.records(self.path.parent / stem(self.path) / "subagents" / _SIDE_CALLS)
        for parent in self.path.parents:
            if parent.name == "subagents":
                return self.files.borrowed(parent / _SIDE_CALLS)
        return iter(())
