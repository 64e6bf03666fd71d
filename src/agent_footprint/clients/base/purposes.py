"""What a prompt's wording suggests about its request, for any client. A known client's own prompts count first."""

import re

from ...model import Purpose

# Only the opening of a prompt says what it is for.
OPENING_CHARACTERS = 400
# A framework's request for a summary says what to keep. A person's "sum up our chat" is shorter.
_MIN_SUMMARY_PROMPT = 120

# A session, a thread or a history is often something else: "the git history", "the history of Rome", "the session
# cookie". It means the dialogue only where the words on both sides of it leave it unqualified.
_BEFORE = (
    r"(?:the|this|that|these|an?|our|your|each|of|following|above|below|preceding|previous|prior|earlier|older|past"
    r"|recent|current|entire|whole|full|complete|long|given|provided|new|user|agent|assistant|ai|coding|work|working"
    r"|message|interaction|execution|event|action|task|tool|context|summari[sz]e|compact|condense|compress)(?:'s)?"
)
_AFTER = (
    r"(?:above|below|so|thus|up|until|to|into|in|for|from|with|as|by|at|and|or|that|which|where|while|between|based"
    r"|using|is|was|has|will|you|we|now|here|\w+ly|\w+ing|provided|given|shown|history|log|context|messages"
    r"|of (?:\w+ ){0,2}(?:session|thread|messages|events|actions|steps|interactions?|work|task|agent))"
)
_DIALOGUE = (
    r"(?:conversation|chat|dialog|transcript|messages above|previous messages"
    rf"|{_BEFORE} (?:sessions?|threads?|history)\b(?! (?!{_AFTER}\b)\w))"
)
_TITLE_WORD = r"(?<!\bjob )(?<!\btheir )(?<!\bhis )(?<!\bher )(?<!\bmy )\btitle\b"
_TITLE = re.compile(
    rf"title generator|(?:generat|creat|writ|suggest|provid|produc|giv|summari[sz])\w*\b[^.\n]{{0,80}}{_TITLE_WORD}"
    rf"[\s\S]{{0,160}}\b(?:{_DIALOGUE}|first message|user's message)|\b{_DIALOGUE}[^.\n]{{0,60}} {_TITLE_WORD}"
    r"|\b(?:session|thread) title\b"
)
_SUMMARY = re.compile(
    rf"\b(?=(?:summar(?:y|i[sz]\w+)|compact\w*|condens\w+|distill\w*|compress\w*)\b)[^.\n]{{0,90}}\b{_DIALOGUE}"
    r"|\b(?:conversation|chat|session|dialog|thread|transcript|history|context)"
    r"[ -](?:summar|compact|condens|compress|extraction)"
)
_ERRAND = re.compile(
    r"\b(?:classifier|classify)\b|\b(?:extract|updat|writ|consolidat)\w*\b[^.\n]{0,60}\bmemor(?:y|ies)\b"
    r"|\bmemory (?:writing|extraction|agent|manager)|\bfollow-up (?:questions|prompts|suggestions)\b"
    r"|\b(?:you are|you're|act as|acting as|your (?:job|task|role) is)\b[^.\n]{0,60}\brout(?:er|ing)\b"
    r"|\b(?:model|request|task|intent|query|prompt|message|agent|llm)[ -]rout(?:er|ing)\b"
    r"|^\W*rout(?:er|ing)\b|\brouting (?:decision|agent|assistant|model)"
)
# No client words an errand as "How do I ...".
_OWN_QUESTION = re.compile(
    r"\s*(?:how|what|why|where|when|which|can|could|should|do|does|is)\b[^.\n]{0,30}\b(?:i|my)\b"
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
    if not any(word in opening for word in _TELLING_WORDS) or _OWN_QUESTION.match(opening):
        return None
    if "title" in opening and _TITLE.search(opening):
        return "title"
    if len(text) >= _MIN_SUMMARY_PROMPT and _SUMMARY.search(opening):
        return "summary"
    return "errand" if _ERRAND.search(opening) else None
