"""The credentials that can be recognised, in headers, URLs and free text.

They decide `authorization_present`. What is stored does not rest on this guess: see `redaction`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import unquote, unquote_plus

# What the harness gives to a client that insists on a key. It opens nothing, so it alone passes the check.
MADE_UP_KEY = "footprint-made-up-key"
REDACTED = "[redacted]"

_SECRET_ENDINGS = (
    *("authorization", "authentication", "auth", "cookie", "key", "token", "jwt", "assertion"),
    *("secret", "password", "passwd", "credential", "credentials", "signature"),
)
_HARMLESS_ENDINGS = (
    *("websocketkey", "idempotencykey", "cachekey", "partitionkey", "routingkey", "publickey"),
    *("pagetoken", "nexttoken", "continuationtoken", "allowcredentials"),
)
CONSTANT_HEADERS = (("x-xai-token-auth", "xai-grok-cli"),)  # named like a credential, and the same for every user
_SECRET_PARAMETERS = ("sig", "code")  # signed URLs; Azure Functions and OAuth
_KEY = re.compile(r"(?<![^\s\"'=:,;])(?:sk-[\w-]{16,}|AIza[\w-]{30,}|(?:gh[pousr]|github_pat|gsk)_\w{30,})")
# For a carrier whose name gives nothing away. Browsers put OpenAI's key in a WebSocket subprotocol, and gateways take
# their settings as JSON in a header.
_SECRET_VALUE = re.compile(
    rf"{_KEY.pattern}|insecure-api-key\.|^(?i:bearer\s+\S|basic\s+[a-z\d+/]{{8,}}=*$)"
    r'|"(?i:api[_-]?key|access[_-]?token|authorization|password|\w{0,32}secret\w{0,32})"\s*:\s*"[^"]'
)
_TELLING_LENGTH = 64  # of a parameter's value
_SCHEME = re.compile(r"^(?:bearer|basic|token|api-?key)(?:\s+|$)", re.IGNORECASE)
_PARAMETER_NAME = re.compile(r"[?&;#]([\w.%\[\]-]{1,64})=")
_PARAMETER_VALUE = re.compile(r"[^&#\s\"]+")
_USER_INFO = re.compile(r"(?<=://)[^/?#\s]{1,2048}(?=@)")
# A shorter value would match ordinary words.
SHORTEST_SEARCHED = 8


@dataclass(slots=True, frozen=True)
class Credential:
    """A value that is plainly a credential, by its carrier's name or by its own form."""

    carrier: str  # a header's name, `?` and a query parameter's, or `/` for a segment of the path
    value: str

    @property
    def made_up(self) -> bool:
        return _SCHEME.sub("", self.value) == MADE_UP_KEY

    def spellings(self) -> set[str]:
        """The forms in which it could turn up in other text."""
        bare = _SCHEME.sub("", self.value)
        forms = {bare, unquote(bare), *_KEY.findall(bare)}
        if "cookie" in self.carrier:
            pairs = bare.split(";")[: 1 if self.carrier == "set-cookie" else None]
            forms.update(pair.partition("=")[2].strip() for pair in pairs)
        return {form for form in forms if len(form) >= SHORTEST_SEARCHED and REDACTED not in form}


@lru_cache(maxsize=1024)
def _is_secret_name(name: str) -> bool:
    letters = re.sub("[^a-z]", "", name.lower())
    return (letters.endswith(_SECRET_ENDINGS) or "apikey" in letters) and not letters.endswith(_HARMLESS_ENDINGS)


def _secret_parameters(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Names and values. A harmless value is searched too, because it may be a URL with a key of its own."""
    at = 0
    while parameter := _PARAMETER_NAME.search(text, at):
        name, at = unquote(parameter[1]).lower(), parameter.end()
        is_key = _SECRET_VALUE.match(unquote_plus(text[at : at + _TELLING_LENGTH]))
        is_secret = is_key or name in _SECRET_PARAMETERS or _is_secret_name(name)
        if is_secret and (value := _PARAMETER_VALUE.match(text, at)):
            yield name, value
            at = value.end()


def holds_key(text: str) -> bool:
    """Whether `text` has a key in a form that a provider gives out."""
    return _KEY.search(text) is not None


@lru_cache(maxsize=256)
def is_secret_header(name: str, value: str) -> bool:
    if _is_secret_name(name) and (name.lower(), value) not in CONSTANT_HEADERS:
        return bool(_SCHEME.sub("", value.strip()))  # an SDK with no key sends a bare `Bearer`
    return _SECRET_VALUE.search(value) is not None


def find(headers: Iterable[tuple[str, str]], path: str = "") -> Iterator[Credential]:
    for name, value in headers:
        if is_secret_header(name, value):
            yield Credential(name.lower(), value.strip())
    for name, match in _secret_parameters(path):
        yield Credential(f"?{name}", match[0])
    for segment in path.partition("?")[0].split("/"):
        if holds_key(segment):
            yield Credential("/", segment)


def redact(text: str, values: Iterable[str]) -> str:
    """`text` without `values`. The longest go first, since one may hold another."""
    for value in sorted((value for value in values if value in text), key=len, reverse=True):
        text = text.replace(value, REDACTED)
    return text


def scrub(text: str, known: Iterable[str] = ()) -> str:
    """`text` without the credentials of any URL in it, and without the `known` values."""
    text = redact(text, known)
    kept, at = [], 0
    for _, match in _secret_parameters(text):
        kept.append(text[at : match.start()])
        at = match.end()
    text = REDACTED.join([*kept, text[at:]])
    return _USER_INFO.sub(REDACTED, text) if "@" in text else text
