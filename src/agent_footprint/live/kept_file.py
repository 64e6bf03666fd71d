"""The file under a capture. It belongs to one recording, and comes back when it is deleted, moved or emptied."""

import errno
import os
import stat
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

_BLOCK_BYTES = 1 << 20
_HEAD_BYTES = 64
_REWRITTEN_END_BYTES = 3  # of a compressed capture, which differ between it and an earlier copy of it
_OTHER_NAMES = 20


def claim(path: Path) -> int:
    """Opens `path`, with its content as it is, and locks it. Raises BlockingIOError if a recording has it."""
    import fcntl  # not on Windows, where the plain addon runs

    file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if _is_regular(file):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(file)
        raise
    except OSError:
        pass  # a file system without locks
    return file


class KeptFile:
    """Empties the claimed `file`, and from then on writes everything to it and to a spare copy that has no name.

    `warn` hears what became of the file each time that it is restored.
    """

    def __init__(self, path: Path, file: int, warn: Callable[[str], None]) -> None:
        self.path = path
        self.size = 0
        self._given_path = path
        self._file = file
        self._warn = warn
        self._spare: IO[bytes] | None = None
        if _is_regular(file):
            os.ftruncate(file, 0)
            with suppress(OSError):  # in a folder that takes no new file
                self._spare = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115

    def replace_end(self, old: bytes, new: bytes) -> None:
        """Writes `new` over the file's last bytes, which are `old`. Raises OSError with the file as it was."""
        start = self.size - len(old)
        try:
            _write_at(self._file, start, new)
        except OSError as error:
            with suppress(OSError):
                os.ftruncate(self._file, self.size)
                _write_at(self._file, start, old)
            if not self._spare or error.errno not in (errno.ENOSPC, errno.EDQUOT):
                raise
            self._give_up_spare()
            self.replace_end(old, new)
            return
        self.size = start + len(new)
        if self._spare:
            try:
                _write_at(self._spare.fileno(), start, new)
            except OSError:
                self._give_up_spare()

    def restore(self) -> None:
        """Makes sure that `path` holds all that was written. Raises OSError if no file can be made to."""
        if not _is_regular(self._file) or not (fate := self._fate()):
            return
        if not self._spare and not self._is_intact():
            self._warn(f"{self.path} {fate}, and what it held is lost, because the disk had no room for a spare copy.")
            self.size = 0
        lost_path = self.path
        self._move_to_first_of(self._places())
        if self.path == lost_path:
            self._warn(f"{lost_path} {fate} during the recording, and has been written again.")
        else:
            self._warn(f"{lost_path} {fate} during the recording. The capture is now {self.path}.")

    def _fate(self) -> str | None:
        try:
            named = os.stat(self.path)
        except OSError:
            return "was deleted or moved"
        if not os.path.samestat(named, os.fstat(self._file)):
            return "was replaced"
        return None if self._is_intact() else "was cut short or written over"

    def _is_intact(self) -> bool:
        if os.fstat(self._file).st_size != self.size:
            return False
        return os.pread(self._file, _HEAD_BYTES, 0) == os.pread(self._source, _HEAD_BYTES, 0)

    @property
    def _source(self) -> int:
        return self._spare.fileno() if self._spare else self._file

    def _places(self) -> Iterator[Path]:
        yield self.path
        stem, dot, suffixes = self._given_path.name.partition(".")
        for folder in (self._given_path.parent, Path(tempfile.gettempdir())):
            for number in range(1, _OTHER_NAMES + 1):
                yield folder / f"{stem}-{number}{dot}{suffixes}"

    def _move_to_first_of(self, places: Iterator[Path]) -> None:
        failure = OSError(errno.EEXIST, "No name is free")
        for place in places:
            try:
                if self._move_to(place):
                    return
            except OSError as error:
                failure = error
        raise failure

    def _move_to(self, place: Path) -> bool:
        """False if a file is there that holds something of someone else's."""
        if os.path.lexists(place) and (place != self.path or place.is_symlink()):
            return False
        place.parent.mkdir(parents=True, exist_ok=True)
        is_ours = place.exists() and os.path.samestat(place.stat(), os.fstat(self._file))
        file = os.dup(self._file) if is_ours else claim(place)
        try:
            if not _is_regular(file) or not self._holds_our_start(file):
                return False
            with suppress(OSError):  # a file system without modes
                os.fchmod(file, 0o600)
            self._copy_to(file)
            self._file, file = file, self._file
        finally:
            os.close(file)
        self.path = place
        return True

    def _holds_our_start(self, file: int) -> bool:
        size = os.fstat(file).st_size
        if size > self.size:
            return False
        blocks = _blocks(size - _REWRITTEN_END_BYTES if size > _HEAD_BYTES else size)
        return all(os.pread(file, count, at) == os.pread(self._source, count, at) for at, count in blocks)

    def _copy_to(self, file: int) -> None:
        try:
            for at, count in _blocks(self.size):
                _write_at(file, at, os.pread(self._source, count, at))
        except OSError:
            os.ftruncate(file, 0)  # a part is of no use, and takes room
            raise

    def _give_up_spare(self) -> None:
        """The capture itself needs the room more."""
        if self._spare:
            self._spare.close()
        self._spare = None


def _is_regular(file: int) -> bool:
    return stat.S_ISREG(os.fstat(file).st_mode)


def _blocks(size: int) -> Iterator[tuple[int, int]]:
    return ((at, min(_BLOCK_BYTES, size - at)) for at in range(0, size, _BLOCK_BYTES))


def _write_at(file: int, offset: int, data: bytes) -> None:
    written = 0
    while written < len(data):
        written += os.pwrite(file, memoryview(data)[written:], offset + written)
