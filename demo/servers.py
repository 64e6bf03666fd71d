"""Three MCP servers of an imaginary web shop, with faults that real servers have: `servers.py NAME`."""

import json
import random
import sys

from mcp.server import MCPServer

tracker, ci, calendar = MCPServer("tracker"), MCPServer("ci"), MCPServer("calendar")

_AREAS = ("checkout", "cart", "search", "coupons", "invoices", "shipping", "accounts", "stock")
_FAULTS = ("is off by a cent", "times out under load", "ignores the currency", "fails for guests", "logs a warning")


def _issue(number):
    pick = random.Random(number)
    area = "checkout" if number == 412 else pick.choice(_AREAS)
    return {
        "number": number,
        "title": f"The total in {area} {_FAULTS[0] if number == 412 else pick.choice(_FAULTS)}",
        "state": "open",
        "labels": [{"name": name, "color": f"{pick.getrandbits(24):06x}"} for name in ("bug", area)],
        "milestone": {"title": "2.4", "open_issues": 17, "closed_issues": 41},
        "reactions": {"up": pick.randrange(9), "down": 0, "eyes": pick.randrange(3)},
        "url": f"https://tracker.example/shop/issues/{number}",
    }


@tracker.tool(structured_output=False)
def search_issues(query: str, limit: int = 18) -> str:
    """Search the issues by words in their title or text. The newest come first."""
    return json.dumps({"query": query, "issues": [_issue(420 - n) for n in range(limit)]}, indent=2)


@tracker.tool(structured_output=False)
def get_issue(number: int) -> str:
    """Fetch one issue with all its comments."""
    if number > 420:
        raise LookupError(f"there is no issue {number}")
    pick = random.Random(number)
    comments = [
        f"Seen again in order {pick.randrange(10**5, 10**6)}: {pick.randrange(2, 9)} items at "
        f"{pick.randrange(100, 5000) / 100:.2f} with a {pick.choice((5, 10, 15))}% coupon. The invoice and the card "
        "charge differ by one cent, so the nightly reconciliation flags the order."
        for _ in range(24)
    ]
    return json.dumps({**_issue(number), "comments": comments}, separators=(",", ":"))


@tracker.tool(structured_output=False)
def add_comment(number: int, text: str) -> str:
    """Add a comment to an issue."""
    return f"Added a comment of {len(text)} characters to issue {number}."


@ci.tool(structured_output=False)
def list_runs(branch: str = "main") -> str:
    """List the latest pipeline runs of a branch."""
    return "\n".join(
        f"run {9000 - n} on {branch}: {'failed' if n < 2 else 'passed'} in {200 + 7 * n} s" for n in range(10)
    )


@ci.tool(structured_output=False)
def get_log(run: int) -> str:
    """Fetch the whole log of a pipeline run."""
    pick = random.Random(run)
    lines = [
        f"[{n // 600:02}:{n // 10 % 60:02}] tests/test_{pick.choice(_AREAS)}.py::test_case_{n:04} "
        f"passed in {pick.randrange(90)} ms"
        for n in range(1400)
    ]
    lines[700] = "[01:10] tests/test_checkout.py::test_coupon_rounding FAILED: 53.98 != 53.97"
    return "\n".join(lines)


def _add_calendar_tool(verb, noun):
    def tool(
        calendar_id: str,
        start: str | None = None,
        end: str | None = None,
        attendees: list[str] | None = None,
        time_zone: str = "UTC",
        notify: bool = False,
    ) -> str:
        return "The calendar is empty."

    description = (
        f"{verb.capitalize()} {noun} in a shared calendar. Times are RFC 3339, and are read in `time_zone` when they "
        "carry no offset. A recurring entry counts once for each occurrence between `start` and `end`. Attendees are "
        "given by their addresses, and hear of the change only when `notify` is set."
    )
    calendar.add_tool(tool, name=f"{verb}_{noun}", description=description)


for noun in ("events", "reminders", "rooms"):
    for verb in ("list", "create", "update", "delete"):
        _add_calendar_tool(verb, noun)

if __name__ == "__main__":
    {"tracker": tracker, "ci": ci, "calendar": calendar}[sys.argv[1]].run()
