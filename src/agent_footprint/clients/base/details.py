"""What a call to a general tool did: the program that it ran, the file that it read, or the tools that it named."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from ...model import Content
from ...wire.events import parse
from ...wire.limits import Unreadable
from ...wire.sizes import utf8
from ...wire.values import as_object, as_text

_SHELL_TOOL = re.compile(r"bash|shell|terminal|(?:exec|execute|run)_?(?:command|cmd)", re.IGNORECASE)
_READ_TOOL = re.compile(r"(?:^|_)(?:read|view)(?:_|$|file)", re.IGNORECASE)
_COMMAND_KEYS = ("cmd", "command", "commands")
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file", "filename")
_SKILL_TOOLS = ("Skill", "skill", "activate_skill")
_SKILL_FILE = re.compile(r"(?<![\w.-])([\w.-]{1,64})[/\\]+SKILL\.md")
_SCRIPT_CALL = re.compile(r"""\btools(?:\.([A-Za-z_$][\w$]*)|\[["']([^"'\]]+)["']\])\s*\(""")

_FILE_PRINTERS = ("cat", "head", "nl", "sed")
# An edit in place, a redirection, or a further command. The text is JSON, so a line ends in `\n`.
_MORE_THAN_PRINTING = re.compile(r" -i|>|(?:&&|;|\\n)\s*(?!(?:cat|head|nl|sed|tail|echo|printf)\b)[a-z]{2}")

_SHELLS = frozenset({"sh", "bash", "zsh", "dash"})
_SET_UP = frozenset({"cd", "export", "set", "source", ".", "pushd", "unset", "for"})
_WRAPPERS = frozenset({"sudo", "env", "time", "timeout", "nice", "nohup", "exec", "do", "if", "then", "while", "{"})
_WRAPPER_ARGUMENT = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?", re.DOTALL)
_PLAIN_COMMAND = re.compile(r"([\w \t/.,=:@%+*~-]+)(?:[;&|()\n]+|\Z)", re.ASCII)
_PLAIN_START = re.compile(r"([a-z][a-z0-9_-]*) ")
_ENOUGH_OF_A_COMMAND = 2000


def runs_script(tool: str | None, form: str) -> bool:
    """Code mode: the model sends JavaScript that calls the other tools."""
    return form == "custom_tool_call" and tool == "exec"


def call_detail(tool: str | None, form: str, arguments: Content) -> str | None:
    if not tool:
        return None
    if runs_script(tool, form):
        names = (dotted or quoted for dotted, quoted in _SCRIPT_CALL.findall(arguments.text))
        return ", ".join(dict.fromkeys(names)) or None
    if _SHELL_TOOL.search(tool):
        return _program(_argument(arguments.value, _COMMAND_KEYS))
    if _READ_TOOL.search(tool):
        return as_text(_argument(arguments.value, _PATH_KEYS))
    return None


def prints_file(program: str | None, arguments: Content) -> bool:
    """Whether a command that starts with this program only prints files."""
    return program in _FILE_PRINTERS and not _MORE_THAN_PRINTING.search(arguments.text)


def skills_loaded(tool: str | None, arguments: Content) -> tuple[str, ...]:
    """Through the client's tool for that, or by reading a skill's file."""
    if tool in _SKILL_TOOLS:
        return (as_text(_argument(arguments.value, ("skill", "name", "command")))[:128],)
    return skill_folders(arguments.text)


def skill_folders(text: str) -> tuple[str, ...]:
    """The name of the folder of each skill's file that the text mentions."""
    return tuple(_SKILL_FILE.findall(text)) if "SKILL.md" in text else ()


def _argument(arguments: Any, keys: tuple[str, ...]) -> Any:
    if isinstance(arguments, str):
        try:
            arguments = parse(utf8(arguments))
        except Unreadable:
            return None
    return next((arguments[key] for key in keys if key in as_object(arguments)), None)


def _program(command: Any, depth: int = 0) -> str | None:
    """The first program that does real work: `cd app && CI=1 npm test` ran `npm`."""
    if isinstance(command, list):
        words = [as_text(word) for word in command]
        command = words[0] if words and " " in words[0] else shlex.join(words)
    set_up = None
    for words in _simple_commands(as_text(command)[:_ENOUGH_OF_A_COMMAND]):
        while words and (words[0] in _WRAPPERS or _WRAPPER_ARGUMENT.fullmatch(words[0])):
            del words[0]
        if not words:
            continue
        program = words[0].rpartition("/")[2]
        if program in _SHELLS and len(words) > 2 and re.fullmatch(r"-\w*c", words[1]) and depth < 3:
            return _program(words[2], depth + 1)
        if program not in _SET_UP:
            return program
        set_up = set_up or program
    return set_up


def _simple_commands(script: str) -> Iterator[list[str]]:
    # shlex goes character by character, so the plain commands at the start are split without it.
    while plain := _PLAIN_COMMAND.match(script):
        yield plain[1].split()
        script = script[plain.end() :]
    # The lexer is slow, and the first word of most commands is plainly their program.
    if (plain := _PLAIN_START.match(script)) and plain[1] not in _SHELLS | _SET_UP | _WRAPPERS:
        yield [plain[1]]
        return
    lexer = shlex.shlex(re.sub(r"(?m)^\s*#.*", "", script), posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    try:
        for word in lexer:
            if word.strip(";&|()\n"):
                words.append(word)
            else:
                yield words
                words = []
    except ValueError:
        pass  # an open quote; the words before it still name the program
    yield words
