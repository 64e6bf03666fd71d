"""Tool calls that are written as XML in the model's text, as Cline and Roo Code ask for, and the results they get.

Only a request that offers no tools, and that shows this way of working, has its text searched for them.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from ..model import Content, Part
from ..wire.sizes import compact, text_size
from ..wire.values import as_name, parsed
from . import parts

_FORM = "text_call"
_MCP_CALL = "use_mcp_tool"
# Those of Cline and Roo Code. A system prompt may teach others.
_USUAL_TOOLS = frozenset(
    [
        "access_mcp_resource",
        "apply_diff",
        "ask_followup_question",
        "attempt_completion",
        "browser_action",
        "codebase_search",
        "execute_command",
        "fetch_instructions",
        "insert_content",
        "list_code_definition_names",
        "list_files",
        "new_task",
        "plan_mode_respond",
        "read_file",
        "replace_in_file",
        "search_and_replace",
        "search_files",
        "switch_mode",
        "update_todo_list",
        "use_mcp_tool",
        "web_fetch",
        "write_to_file",
    ]
)
_NAME = r"[a-z][a-z0-9]{0,30}(?:_[a-z0-9]{1,30}){1,8}"
_TEACHES = re.compile(r"\b[Tt]ools?\b[^.]{0,80}\bXML\b|\bXML\b[^.]{0,80}\b[Tt]ools?\b")
_TAUGHT_NAME = re.compile(rf"<({_NAME})>(?:\s|\\n){{0,20}}</?\w{{1,80}}>")
_SYSTEM_ROLE = re.compile(r'"role"\s*:\s*"(?:system|developer)"')
_RESULT_END = "] Result:"
_RESULT_IN_JSON = re.compile(rf'"(?<!\\")\[{_NAME}(?: (?:[^"\\]|\\.){{0,2000}}?)?\] Result:')
_RESULT = re.compile(rf"\[({_NAME})(?: .{{0,20000}}?)?\] Result:\n*", re.DOTALL)
_OPENING = re.compile(rf"<({_NAME})>|```")
_PARAMETER = re.compile(r"\s*<(\w+)>")
_FILE_PARAMETERS = ("content", "diff")  # a file may hold their closing tag, so the last one counts
_MOST_CALLS = 256  # looked at in one text
_SURROUNDINGS = "<environment_details>"  # which the client adds after the results


def tool_names(instructions: str, first_item: str, history: str) -> frozenset[str]:
    """The tools that a request's text may call. Each argument is JSON, as the request spells it."""
    names = _taught(instructions)
    if not names and _SYSTEM_ROLE.search(first_item):
        names = _taught(first_item)
    if not names and _RESULT_END in history and _RESULT_IN_JSON.search(history):
        return _USUAL_TOOLS
    return names


@lru_cache(maxsize=16)
def _taught(spelled: str) -> frozenset[str]:
    if "XML" not in spelled:
        return frozenset()
    text = compact(parsed(spelled))  # some clients escape angle brackets
    names = frozenset(_TAUGHT_NAME.findall(text))
    return names | _USUAL_TOOLS if names and _TEACHES.search(text) else frozenset()


def with_calls(found: list[Part], names: frozenset[str]) -> list[Part]:
    """The parts of a message, with each call and result in its text as a part of its own."""
    split: list[Part] = []
    result: list[Part] = []  # the heading of the one that is being read, and what follows it
    for part in found:
        pieces = _split(part, names) if part.category in ("assistant", "user") else [part]
        for piece in pieces:
            is_heading = piece.category == "user" and _result_name(piece, names) is not None
            if result and not is_heading and _belongs_to_result(piece):
                result.append(piece)
                continue
            split += _output(result, names)
            result = [piece] if is_heading else []
            if not is_heading:
                split.append(piece)
    return split + _output(result, names)


def _split(part: Part, names: frozenset[str]) -> list[Part]:
    text = parts.text_of(part)
    if part.category == "assistant":
        pieces = list(_prose_and_calls(part.role, text, names))
    elif _result_name(part, names) and (at := text.rfind(_SURROUNDINGS)) > 0:  # the client joined its blocks
        pieces = [parts.text_part(part.role, text[:at]), parts.text_part(part.role, text[at:])]
    else:
        return [part]
    if len(pieces) < 2 and not any(piece.category == "tool_calls" for piece in pieces):
        return [part]
    pieces = parts.fit([piece._replace(size=text_size(parts.text_of(piece))) for piece in pieces], part.size)
    pieces[0] = pieces[0]._replace(opens_message=part.opens_message)
    pieces[-1] = pieces[-1]._replace(cache_seconds=part.cache_seconds)
    return pieces


def _prose_and_calls(role: str, text: str, names: frozenset[str]) -> Iterator[Part]:
    """A call stands outside code fences, and starts a line or ends the text."""
    start = at = candidates = 0
    is_fenced, length = False, len(text.rstrip())
    while candidates < _MOST_CALLS and (opening := _OPENING.search(text, at)):
        at, name = opening.end(), opening[1]
        if name is None:
            is_fenced = not is_fenced
        elif not is_fenced and name in names:
            candidates += 1
            arguments, at = _arguments(text, at, name)
            before = text[start : opening.start()]
            if arguments is None or not (at == length or before.rstrip(" \t")[-1:] in ("", "\n")):
                continue
            if before.strip():
                yield parts.text_part(role, before)
            yield _call(name, arguments, text[opening.start() : at])
            start = at
    if text[start:].strip():
        yield parts.text_part(role, text[start:])


def _arguments(text: str, at: int, name: str) -> tuple[dict[str, str] | None, int]:
    """The elements in a call, or None if it holds anything else; and where to read on."""
    end = text.find(f"</{name}>", at)
    if end < 0:
        return None, at
    arguments, inside = {}, at
    while parameter := _PARAMETER.match(text, inside, end):
        closing = f"</{parameter[1]}>"
        find = text.rfind if parameter[1] in _FILE_PARAMETERS else text.find
        if (close := find(closing, parameter.end(), end)) < 0:
            break
        arguments[parameter[1]], inside = text[parameter.end() : close].strip(), close + len(closing)
    if text[inside:end].strip():
        return None, at
    return arguments, end + len(f"</{name}>")


def _call(name: str, arguments: dict[str, str], written: str) -> Part:
    call = parts.call_part(_FORM, None, name, written)._replace(content=Content(written, arguments))
    if name == _MCP_CALL and (tool := as_name(arguments.get("tool_name"))):
        return call._replace(tool=tool, server=as_name(arguments.get("server_name")), origin="mcp")
    return call


def _result_name(part: Part, names: frozenset[str]) -> str | None:
    heading = _RESULT.match(parts.text_of(part))
    return heading[1] if heading and heading[1] in names else None


def _belongs_to_result(part: Part) -> bool:
    return part.category in ("user", "media") and not parts.text_of(part).lstrip().startswith(_SURROUNDINGS)


def _output(result: list[Part], names: frozenset[str]) -> list[Part]:
    if not result:
        return []
    heading = result[0]
    texts = [_RESULT.sub("", parts.text_of(heading), count=1), *map(parts.text_of, result[1:])]
    value = "\n".join(text for text in texts if text)
    output = parts.output_part(_FORM, None, value, result, _result_name(heading, names))
    size = sum(part.size for part in result if part.category != "media")
    return [output._replace(size=size, opens_message=heading.opens_message)]
