"""Small calls on paths and descriptors."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MODE = 0o666  # less the umask
CHUNK_BYTES = 256 * 1024
DEVICE_PATH = re.compile(r"/dev/(std(out|err)|fd/\d+)|/proc/\w+/fd/\d+")  # may lead to a regular file


def open_to_append(path: str, flags: int) -> int:
    """Appending overwrites nothing, and leaves no hole after a truncation."""
    return os.open(path, flags | os.O_APPEND, MODE)


def ends_with(fd: int, size: int, ending: bytes) -> bool:
    return not size or os.pread(fd, len(ending), max(size - len(ending), 0)) == ending


def _type_of(path: str) -> int | None:
    """Unlike `os.path`, it does not take an error for a missing file, which a rename would then replace."""
    try:
        return stat.S_IFMT(os.stat(path).st_mode)
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ELOOP):
            raise
        return None


def exists(path: str) -> bool:
    return _type_of(path) is not None


def can_rotate(path: str) -> bool:
    return _type_of(path) == stat.S_IFREG and not DEVICE_PATH.fullmatch(path)


def sync_directory(path: str) -> None:
    """That of the file at `path`, unless it may not be read."""
    with suppress(PermissionError), opened(os.path.dirname(os.path.abspath(path)), os.O_RDONLY) as fd:
        os.fsync(fd)


@contextmanager
def opened(path: str, flags: int, mode: int = MODE) -> Iterator[int]:
    fd = os.open(path, flags, mode)
    try:
        yield fd
    finally:
        os.close(fd)


def write_all(fd: int, data: bytes) -> None:
    while data:
        data = data[os.write(fd, data) :]
