"""Why a run did not pass."""

from dataclasses import dataclass

INTERRUPTED = "the probe was interrupted"
_EVIDENCE_LINES = 6
_EVIDENCE_WIDTH = 300


@dataclass(frozen=True)
class Problem:
    """`message` goes into the report. `evidence` quotes a program's output, so only the terminal shows it."""

    message: str
    evidence: str = ""
    broke_the_run: bool = True  # False for an unmet expectation, after which other modes are still worth running
    server: str | None = None  # the one that is broken, so that the others can run without it


def excerpt(text: str) -> str:
    """The last few lines of `text`."""
    lines = [line.rstrip() for line in text.splitlines() if line.strip()][-_EVIDENCE_LINES:]
    return "\n".join(map(_shortened, lines))


def one_line(text: str) -> str:
    return _shortened(" ".join(text.split()))


def _shortened(line: str) -> str:
    return line if len(line) <= _EVIDENCE_WIDTH else f"{line[:_EVIDENCE_WIDTH]}…"
