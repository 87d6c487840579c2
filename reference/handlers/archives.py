"""Compresses a backup so that no failure, kill or loss of power can cost it."""

import os
import stat
import zlib
from contextlib import suppress

from .files import CHUNK_BYTES, opened, sync_directory, write_all

TEMP_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
GZIP_FORMAT = 31  # zlib's `wbits`


def replace_by_archive(backup: str, temp_name: str) -> None:
    """The archive gets its name once it is whole and on the disk, and only then does the backup go."""
    temp = os.path.join(os.path.dirname(backup), temp_name)
    try:
        _gzip(backup, temp)
        os.rename(temp, backup + ".gz")  # rotating.archives
    except OSError:
        with suppress(OSError):
            os.unlink(temp)
        raise
    sync_directory(backup)  # power.keeps-data
    os.unlink(backup)


def _gzip(source: str, target: str) -> None:
    with (
        opened(source, os.O_RDONLY) as plain,
        opened(target, TEMP_FLAGS, stat.S_IMODE(os.fstat(plain).st_mode)) as packed,
    ):
        packer = zlib.compressobj(wbits=GZIP_FORMAT)
        while chunk := os.read(plain, CHUNK_BYTES):
            write_all(packed, packer.compress(chunk))
        write_all(packed, packer.flush())
        os.fsync(packed)
