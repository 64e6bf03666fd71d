"""Wording that findings, checks and reports share."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def qualified(server: str | None, tool: str | None) -> str:
    return "/".join(filter(None, (server, tool))) or "(unnamed)"


def number(value: float | None, *, signed: bool = False) -> str:
    """A figure for people; unknown is a dash."""
    if value is None:
        return "-"
    sign = "+" if signed and value > 0 else ""
    return f"{sign}{int(value):,}" if value == int(value) else f"{sign}{value:,.4f}"


def dollars(value: float | None) -> str:
    if value is None:
        return "-"
    return f"${value:,.2f}" if value >= 1 or value == 0 else f"${value:.4f}"
