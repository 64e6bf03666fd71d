"""What a page may show. Every name and sentence that could tell of the user's work passes through here."""

import re
from collections.abc import Collection
from pathlib import PureWindowsPath

from ...escaping import printable

# The pieces of a conversation's name that we made up. Any other piece is an id that a client chose.
_OWN_NAME = re.compile(r"side|(?:conversation|agent|side)-\d{1,6}")
# In our own sentences, a client's settings file starts with `~` or a dot, and a command such as /compact has one slash.
_ABSOLUTE_PATH = re.compile(r"""(?<![\w~.:/*])(?:/|[A-Za-z]:\\)[^\s`"']+[/\\][^\s`"']*\w""")
_FIGURE = re.compile(r"[\d.,$%]+")
_WORD_OR_SHORT = re.compile(r"[^\W\d]+|.{0,7}")


class Disclosure:
    """The viewer shows everything."""

    has_text = True  # prompts, arguments, definitions, warnings and whole paths
    has_outputs = True  # what tools returned, each call's `detail`, and the names of files and projects

    def conversation(self, name: str) -> str:
        return printable(name)

    def sentence(self, words: str) -> str:
        """One of ours, which may quote the name of a conversation or a file."""
        return printable(words, keep_lines=True)


class SharedDisclosure(Disclosure):
    """A file to pass on has numbers in place of ids and files, and outputs only where they were asked for."""

    has_text = False

    def __init__(
        self,
        conversations: Collection[str],
        inputs: Collection[str],
        memory_files: Collection[str],
        quotes: Collection[str],
        *,
        has_outputs: bool,
    ) -> None:
        """The names and words that a sentence could hold. `quotes` are what a probe has of clients and servers."""
        self.has_outputs = has_outputs
        self._ids: dict[str, str] = {}
        self._stand_ins = {name: self.conversation(name) for name in conversations}
        for number, file in enumerate(dict.fromkeys([*inputs, *memory_files]), 1):
            # A Windows path splits at either slash.
            self._stand_ins[file] = PureWindowsPath(file).name if has_outputs else f"file-{number}"
        if not has_outputs:
            self._stand_ins |= dict.fromkeys(quotes, "(not in this file)")
        # Our sentences name no conversation and no input, so one that is called `1` or `cached` is there by chance.
        # They do quote the rest, but a bare figure tells nothing, and to replace it would falsify ours.
        sought = [name for name in (*conversations, *inputs) if not _WORD_OR_SHORT.fullmatch(name)]
        sought += memory_files if has_outputs else [*memory_files, *quotes]
        # The longest first, since one name may start with another.
        names = sorted({name for name in sought if not _FIGURE.fullmatch(name)}, key=len, reverse=True)
        self._private = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)") if names else None

    def conversation(self, name: str) -> str:
        return "/".join(map(self._without_id, name.split("/")))

    def sentence(self, words: str) -> str:
        if words in self._stand_ins:  # a name alone, such as a finding's subject
            words = self._stand_ins[words]
        elif self._private:
            words = self._private.sub(lambda match: self._stand_ins[match[0]], words)
        return super().sentence(_ABSOLUTE_PATH.sub("(a file)", words))

    def _without_id(self, piece: str) -> str:
        if _OWN_NAME.fullmatch(piece):
            return piece
        return self._ids.setdefault(piece, f"session-{len(self._ids) + 1}")
