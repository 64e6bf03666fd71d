"""The HTML report: one file that needs no network."""

import base64
import hashlib
import json
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from ...errors import FootprintError
from .data import report_data

if TYPE_CHECKING:
    from ...analysis.profile import Profile

_HERE = Path(__file__).parent
# One script, in this order: each file uses the names of those before it.
_SCRIPTS = ("common.js", "summary.js", "tables.js", "growth.js", "map.js", "findings.js", "main.js")


def write_html(profile: "Profile", path: Path | str, *, include_text: bool = False) -> None:
    """Without `include_text`, the file holds no prompt, output, command, path or conversation id."""
    page = _page(profile, include_text)
    try:
        Path(path).write_bytes(page.encode())
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror}") from None


def _page(profile: "Profile", include_text: bool) -> str:
    library, script = _read("vendor/echarts.min.js"), "\n".join(_read(f"assets/{name}") for name in _SCRIPTS)
    data = json.dumps(report_data(profile, include_text=include_text), separators=(",", ":"), allow_nan=False)
    return Template(_read("assets/page.html")).substitute(
        # The page's policy lets these two scripts run and nothing else, whatever the data holds.
        hashes=" ".join(map(_policy_hash, (library, script))),
        style=_read("assets/report.css"),
        data=data.replace("<", "\\u003c"),
        library=library,
        script=script,
    )


def _read(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")


def _policy_hash(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
