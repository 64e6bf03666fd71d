"""Keeping captured text as text in terminals, Markdown and spreadsheets."""

import re

# Control characters, bidirectional overrides, line separators and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# An underscore inside a word is no emphasis, and tool names are full of them.
_MARKDOWN = re.compile(r"[\\`*\[\]|~!$@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


def printable(text: str, *, keep_lines: bool = False) -> str:
    """`text` with everything that a terminal would act on written as an escape."""
    if keep_lines:
        return "\n".join(map(printable, text.split("\n")))
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def as_read(text: str) -> str:
    """For a part's whole text: tabs and line ends stay, and other controls become escapes."""
    return "\t".join(printable(piece, keep_lines=True) for piece in text.split("\t"))


def markdown_text(text: str) -> str:
    escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def spreadsheet_text(text: str) -> str:
    """`text` for a CSV cell. A leading apostrophe keeps a spreadsheet from running it as a formula."""
    text = printable(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
