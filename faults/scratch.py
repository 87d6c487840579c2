"""The temporary directory in which a target's scenarios run.

A watchdog process (`watchdog.py`) removes it, and kills the targets, if the harness dies without doing so.
"""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tailproof.faults.disk import needing_space
from tailproof.faults.protection import PROTECTION
from tailproof.spec.errors import NoVerdict

MEMORY_DIRECTORY = "/dev/shm"
MEMORY_NEEDED = 1 << 30  # a filesystem that really fills up would cause faults that nobody recorded


def _parent() -> str | None:
    """Where to make the directory: in memory, which is faster, unless the user has set TMPDIR."""
    usable = "TMPDIR" not in os.environ and os.access(MEMORY_DIRECTORY, os.W_OK)
    return MEMORY_DIRECTORY if usable and shutil.disk_usage(MEMORY_DIRECTORY).free >= MEMORY_NEEDED else None


class Scratch:
    def __init__(self) -> None:
        try:
            self._directory = tempfile.TemporaryDirectory(
                prefix="tailproof-", dir=_parent(), ignore_cleanup_errors=True
            )
        except OSError as error:
            raise NoVerdict(f"cannot make a scratch directory: {error}") from None
        self._path = os.path.realpath(self._directory.name)
        PROTECTION.scratch.add(self._path)
        self._serial = itertools.count()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("watchdog.py")), self._path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,  # so that Ctrl-C does not end it
        )

    def new_root(self) -> str:
        """Make an empty directory. No path is reused, so that no late call can touch the next scenario."""
        root = f"{self._path}/{next(self._serial)}"
        with needing_space(self._path):
            os.mkdir(root)
        return root

    def add_process_group(self, group: int) -> None:
        """Have the watchdog kill this process group if the harness dies."""
        self._tell_watchdog(f"+{group}\n")

    def remove_process_group(self, group: int) -> None:
        self._tell_watchdog(f"-{group}\n")

    def _tell_watchdog(self, line: str) -> None:
        assert self._watchdog.stdin
        self._watchdog.stdin.write(line.encode())

    def close(self) -> None:
        self._directory.cleanup()
        PROTECTION.scratch.discard(self._path)
        with self._watchdog:
            self._watchdog.kill()
