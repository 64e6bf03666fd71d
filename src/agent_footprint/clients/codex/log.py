"""Codex's session logs, which it calls rollouts: where they are, and what one takes from another."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

from ...wire.values import Json, as_count, as_name, as_object
from ..base.log import LogFiles, LogReader, Section, StartOf, folder, stem
from .log_rollout import Rollout

_FOLDERS = ("sessions", "archived_sessions")
_ROLLOUTS = "rollout-*.jsonl*"
_OWN_RECORD = re.compile(rb'"type"\s*:\s*"(?:session_meta|response_item|turn_context)"')
_PARENT = re.compile(rb'"parent_thread_id"\s*:\s*"([\w-]+)"')
_DAY_LENGTH = len("rollout-2026-01-01")
_ID_LENGTH = 36
_MAX_FORK_DEPTH = 100


class CodexLog(LogReader):
    """The rollout of one thread."""

    client = "codex"
    dialect = "responses"

    def __init__(self, path: Path, files: LogFiles) -> None:
        super().__init__(path, files)
        self._rollout = Rollout(files, _thread(path))
        self._has_started = False

    @staticmethod
    def places(home: Path, environment: Mapping[str, str]) -> list[Path]:
        return [folder(environment, "CODEX_HOME", home / ".codex") / name for name in _FOLDERS]

    @staticmethod
    def claims(start: bytes) -> bool:
        return b'"payload"' in start and bool(_OWN_RECORD.search(start))

    @staticmethod
    def is_named_so(path: Path) -> bool:
        return path.name.startswith("rollout-2") and ".jsonl" in path.name

    @staticmethod
    def companions(paths: Sequence[Path], start_of: StartOf) -> list[Path]:
        oldest = min(path.name for path in paths)[:_DAY_LENGTH]  # a sub-agent starts no earlier than its parent
        neighbours = {file for day in {path.parent for path in paths} for file in day.glob(_ROLLOUTS)}
        neighbours.update(file for root in set(map(_root, paths)) for file in _rollouts(root))
        children: defaultdict[str, list[Path]] = defaultdict(list)
        for file in neighbours:
            if file.name >= oldest and (parent := _PARENT.search(start_of(file).partition(b"\n")[0])):
                children[parent[1].decode()].append(file)
        found, waiting = [], list(paths)
        while waiting:
            more = children.pop(_thread(waiting.pop()), [])
            found += more
            waiting += more
        return found

    def read(self, only: int | None = None) -> Iterator[Section]:
        for record in self.files.records(self.path):
            if not self._has_started and record.get("type") == "session_meta":
                self._has_started = True
                self._start(as_object(record.get("payload")))
            self._rollout.add(record)
        yield Section(0, self._rollout.changed_calls())

    def _start(self, meta: Json) -> None:
        rollout = self._rollout
        rollout.start(meta)
        if base := as_object(meta.get("history_base")):
            self._inherit(base, _MAX_FORK_DEPTH)
        elif (origin := as_name(meta.get("forked_from_id"))) and "subagent_history_start_ordinal" not in meta:
            # Such a fork repeats its origin's records under new times, with nothing to mark where they end.
            if path := self._find(origin):
                for record in self.files.borrowed(path, b'"token_count"'):
                    rollout.know_count(record)
            else:
                self.files.warn("it is a fork whose origin's log is gone, so the requests that it repeats count here")

    def _inherit(self, base: Json, depth: int) -> None:
        """A newer fork holds no copy, and points into its origin's log."""
        path = self._find(as_name(base.get("thread_id")) or "") if depth else None
        if path is None:
            self._rollout.lacks_earlier_history = True
            return
        end = as_count(base.get("end_ordinal_exclusive")) or 0
        for number, record in enumerate(self.files.borrowed(path)):
            if (as_count(record.get("ordinal")) or number) >= end:
                break
            if number == 0 and (earlier := as_object(as_object(record.get("payload")).get("history_base"))):
                self._inherit(earlier, depth - 1)
            self._rollout.add(record, inherited=True)

    def _find(self, thread: str) -> Path | None:
        root = _root(self.path)
        for path in chain(self.path.parent.glob(_ROLLOUTS), _rollouts(root)):
            if path != self.path and _thread(path) == thread:
                return path
        self.files.depend_on(self.path.parent)  # where it would most likely turn up
        return None


def _thread(path: Path) -> str:
    return stem(path)[-_ID_LENGTH:]


def _root(path: Path) -> Path | None:
    """The Codex home that holds a log."""
    return next((parent.parent for parent in path.absolute().parents if parent.name in _FOLDERS), None)


def _rollouts(root: Path | None) -> Iterator[Path]:
    if root is not None:
        for name in _FOLDERS:
            yield from (root / name).rglob(_ROLLOUTS)
