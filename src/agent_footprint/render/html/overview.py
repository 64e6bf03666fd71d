"""The first screen, from the summary that the terminal prints. It needs no pandas, so the index can serve it."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath, PureWindowsPath

from ...escaping import printable
from ...wire.values import Json
from ..bill import COST_LABELS, name_start
from ..findings import finding_groups
from ..terminal import headline, title
from .disclosure import Disclosure
from .findings import listed_findings

_TILES = {"Cost": "Cost", "Session": "Session", "Input": "Input", "Context": "Peak context"}
_SIDE = re.compile(r"(?:.*/)?side(?:-\d+)?")
_TOTALS = ("requests", "priced_requests", "reported_input_tokens", "cached_input_tokens", "cost_usd")


def catalog(summary: Json, groups: Mapping[str, list[Json]], probes: int, disclosure: Disclosure) -> Json:
    """What there is to choose from. `groups` has what `--by` gives, for each of its values."""
    projects = _project_names([group["project"] for group in groups["project"] if group["project"]], disclosure)
    starts = Counter(name_start(disclosure.conversation(group["conversation"])) for group in groups["conversation"])
    name, about = title(summary, names_files=disclosure.has_text)
    files = [PurePath(capture).name for capture in summary["captures"]] if disclosure.has_outputs else []
    return {
        "title": printable(name),
        "about": list(map(printable, about)),
        "files": list(map(printable, files)),
        "probes": probes,
        "has_text": disclosure.has_text,
        "has_outputs": disclosure.has_outputs,
        "conversation_count": summary["conversations"],
        "conversations": [_root(group, projects, starts, disclosure) for group in groups["conversation"]],
        "cost_labels": COST_LABELS,
        "days": [_group(group["day"], group) for group in groups["day"]],
        "models": [_group(group["model"] and printable(group["model"]), group) for group in groups["model"]],
        "projects": [_group(projects.get(group["project"]), group) for group in groups["project"]],
    }


def overview(summary: Json, disclosure: Disclosure) -> Json:
    """The headline and the findings, of all that was read or of one conversation."""
    lines = {label: disclosure.sentence(line) for label, line in headline(summary)}
    cost_parts = lines.pop("", None)
    tiles = [_tile(shown, lines.pop(label)) for label, shown in _TILES.items() if label in lines]
    if cost_parts:
        tiles[0]["detail"] = cost_parts
    findings = listed_findings(summary["findings"], disclosure)
    return {
        "about": list(map(printable, title(summary)[1])),
        "tiles": tiles,
        "notes": list(lines.items()),
        "warnings": _troubles(summary, disclosure),
        "finding_groups": [group._asdict() for group in finding_groups(summary | {"findings": findings})],
    }


def _tile(label: str, line: str) -> Json:
    """Each of these lines opens with its figure."""
    figure, _, caption = line.removeprefix("peak ").partition(" ")
    return {"label": label, "figure": figure.rstrip(":"), "caption": caption, "detail": None}


def _troubles(summary: Json, disclosure: Disclosure) -> list[str]:
    troubles = list(dict.fromkeys([*summary["faults"], *summary["warnings"]]))
    if disclosure.has_text or not troubles:
        return list(map(disclosure.sentence, troubles))
    # Their words quote the input, so a shared file only counts them.
    return [f"Warnings and faults in the input: {len(troubles):,}. `footprint report` prints them."]


def _root(group: Json, projects: dict[str, str], starts: Counter[str], disclosure: Disclosure) -> Json:
    name = disclosure.conversation(group["conversation"])
    root = _conversation(group, "main", "", disclosure)
    if starts[name_start(name)] > 1:
        root["short_name"] = name
    return root | {
        "client": group["client"] and printable(group["client"]),
        "project": projects.get(group["project"]),
        "started": [_conversation(child, "sub-agent", name, disclosure) for child in group["started"]],
    }


def _conversation(group: Json, role: str, root: str, disclosure: Disclosure) -> Json:
    name = disclosure.conversation(group["conversation"])
    return {
        "name": name,
        "short_name": name_start(name.removeprefix(f"{root}/")),
        "role": "side requests" if _SIDE.fullmatch(name) else role,
        "started_at": group["started_at"],
        **{column: group[column] for column in _TOTALS},
    }


def _project_names(folders: list[str], disclosure: Disclosure) -> dict[str, str]:
    """Each folder's last name, with as many of those before it as tell it from the others."""
    if not disclosure.has_outputs:
        return {folder: f"project-{number}" for number, folder in enumerate(folders, 1)}
    # A Windows path splits at either slash.
    pieces = {folder: PureWindowsPath(folder).parts[1:] or (folder,) for folder in folders}
    names: dict[str, str] = {}
    for length in range(1, max(map(len, pieces.values()), default=0) + 1):
        endings = Counter(each[-length:] for each in pieces.values())
        for folder, each in pieces.items():
            if endings[each[-length:]] == 1:
                names.setdefault(folder, "/".join(each[-length:]))
    return {folder: printable(names.get(folder, folder)) for folder in folders}


def _group(name: str | None, group: Json) -> Json:
    parts = {part: group[part] for part in COST_LABELS}
    return {"name": name, "cost_parts": parts, **{column: group[column] for column in _TOTALS}}
