"""What a prompt's wording suggests about its request, for any client. A known client's own prompts count first."""

import re

from ...model import Purpose

# Only the opening of a prompt says what it is for.
OPENING_CHARACTERS = 400
# A framework's request for a summary says what to keep. A person's "sum up our chat" is shorter.
_MIN_SUMMARY_PROMPT = 120

_DIALOGUE = r"(?:conversation|chat|session|dialog|thread|transcript|history|messages above|previous messages)"
_TITLE = re.compile(
    r"title generator|(?:generat|creat|writ|suggest|provid|produc|giv|summari[sz])\w*\b[^.\n]{0,80}\btitle\b"
    rf"[\s\S]{{0,160}}\b(?:{_DIALOGUE}|first message|user's message)|{_DIALOGUE}[^.\n]{{0,60}}\b\w+ title\b"
)
_SUMMARY = re.compile(
    rf"\b(?:summar(?:y|i[sz]\w+)|compact\w*|condens\w+|distill\w*|compress\w*)\b[^.\n]{{0,80}}\b{_DIALOGUE}"
    rf"|\b(?:{_DIALOGUE}|context)[ -](?:summar|compact|condens|compress|extraction)"
)
_ERRAND = re.compile(
    r"\b(?:classifier|classify|router|routing)\b|\b(?:extract|updat|writ|consolidat)\w*\b[^.\n]{0,60}\bmemor(?:y|ies)\b"
    r"|\bmemory (?:writing|extraction|agent|manager)|\bfollow-up (?:questions|prompts|suggestions)\b"
)
# Each pattern needs one of these, and looking for them is much quicker.
_TELLING_WORDS = (
    "title",
    "summar",
    "compact",
    "condens",
    "distill",
    "compress",
    "extraction",
    "classif",
    "rout",
    "memor",
    "follow-up",
)


def purpose_of(text: str) -> Purpose | None:
    """A title, a summary of the conversation, or another errand such as a classifier or a memory update."""
    opening = text[:OPENING_CHARACTERS].lower()
    if not any(word in opening for word in _TELLING_WORDS):
        return None
    if "title" in opening and _TITLE.search(opening):
        return "title"
    if len(text) >= _MIN_SUMMARY_PROMPT and _SUMMARY.search(opening):
        return "summary"
    return "errand" if _ERRAND.search(opening) else None
