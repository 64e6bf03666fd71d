"""`report --html`: the page as one file that needs no server and no network, with its answers inside."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ...analysis.profile import Profile
from ...errors import FootprintError
from .calls import every_call
from .disclosure import SharedDisclosure
from .page import Answered, page
from .questions import answer
from .scopes import Scopes
from .tables import COLUMNS

MOST_CONVERSATIONS = 50  # the costliest get pages of their own, with those that they started


def write_html(profile: Profile, path: Path, probe_folders: Sequence[Path], *, include_text: bool) -> None:
    """Without `include_text`, the file holds no prompt, output, command, path, project name or id."""
    html = page(list(_answers(Scopes(profile, _disclosure(profile, include_text), probe_folders))), is_served=False)
    try:
        path.write_bytes(html)
    except OSError as error:
        raise FootprintError(f"{path}: {error.strerror}") from None


def _disclosure(profile: Profile, include_text: bool) -> SharedDisclosure:
    steps = profile.session.steps
    # A parent may be named by its children alone.
    names = dict.fromkeys(name for step in steps for name in (step.conversation, step.parent) if name)
    sources = profile.instructions
    memory_files = sources["name"][sources["kind"] == "memory"].dropna().tolist()
    inputs = [extract.name for extract in profile.extracts]
    rows = [row for report in profile.probes for row in report.rows]
    quotes = [loss.reason for row in rows for loss in row.losses if loss.reason]
    quotes += [problem for row in rows for problem in row.problems]  # a broken server's is also the detail of its loss
    return SharedDisclosure(names, inputs, memory_files, quotes, has_outputs=include_text)


def _answers(scopes: Scopes) -> Iterator[Answered]:
    catalog = scopes.catalog()
    yield "catalog", {}, catalog
    yield from _of_scope(scopes, "")
    yield from _of_probes(scopes)
    roots = catalog["conversations"][:MOST_CONVERSATIONS]
    names = [each["name"] for root in roots for each in (root, *root["started"])]
    for name in names:
        yield from _of_scope(scopes, name)
        yield _asked(scopes, "timeline", conversation=name)
        for step in scopes.steps(name):
            yield _asked(scopes, "request", conversation=name, request=str(step.ordinal))
    for call in every_call(scopes):
        if scopes.disclosure.has_outputs or call["conversation"] in names:
            yield "call", {"conversation": call["conversation"], "call": call["call"]}, call


def _of_scope(scopes: Scopes, conversation: str) -> Iterator[Answered]:
    overview = scopes.overview(conversation)
    yield "overview", {"conversation": conversation}, overview
    for group in overview["finding_groups"]:
        for finding in group["findings"]:
            yield _asked(scopes, "finding", conversation=conversation, finding=finding["key"])
    yield _asked(scopes, "map", conversation=conversation)
    for name in COLUMNS:
        yield _asked(scopes, "table", conversation=conversation, name=name)


def _of_probes(scopes: Scopes) -> Iterator[Answered]:
    for place in map(str, range(len(scopes.whole.probes))):
        kind, values, probe = _asked(scopes, "probe", probe=place)
        yield kind, values, probe
        for tool in probe["tools"]:
            with suppress(FootprintError):  # a report may have come without its captures
                yield _asked(scopes, "probed", probe=place, tool=tool["name"])


def _asked(scopes: Scopes, kind: str, **values: str) -> Answered:
    return kind, values, answer(scopes, kind, values)
