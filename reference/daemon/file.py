"""The daemon's two files: the trace, and the marker that keeps the setting.

The trace is opened afresh for each line and inspected through its descriptor. So nothing that is
remembered can go stale, whatever failed last time, and nobody can swap the file after the checks.
"""

import os
import stat
from contextlib import suppress

from ..interrupts import Descriptors, with_descriptors
from ..lines import ends_in_fragment, write_all
from .plan import REFUSE, RESET, plan_write

TRACE_NAME = "trace.jsonl"
SETTING_NAME = "opentelemetry-on"
PRIVATE = 0o600

# Never through a symlink (daemon.private), and never waiting for a FIFO (daemon.special-files).
FLAGS = os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK


class TraceFile:
    def __init__(self, directory: str, cap: int) -> None:
        self._path = os.path.join(directory, TRACE_NAME)
        self._cap = cap
        self.errors = 0
        self.kept = 0  # lines of this instance that the file holds

    def append(self, line: bytes) -> None:
        try:
            with_descriptors(self._write, line)
        except OSError:
            self.errors += 1

    def _write(self, descriptors: Descriptors, line: bytes) -> None:
        fd = descriptors.open(self._path, FLAGS, PRIVATE)
        status = os.fstat(fd)
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:  # daemon.special-files
            raise OSError
        if stat.S_IMODE(status.st_mode) != PRIVATE:
            os.fchmod(fd, PRIVATE)
        ending = b"\n" if ends_in_fragment(fd, status.st_size) else b""  # common.torn-tail
        plan = plan_write(status.st_size + len(ending), len(line), self._cap)
        if plan == REFUSE:
            raise OSError
        if plan == RESET:
            os.ftruncate(fd, 0)
            self.kept, ending = 0, b""
        write_all(fd, ending + line)
        self.kept += 1


class SettingFile:
    """The setting is on while the file exists, so no crash can leave it half written."""

    def __init__(self, directory: str) -> None:
        self._path = os.path.join(directory, SETTING_NAME)

    def load(self) -> bool:
        try:
            os.lstat(self._path)
        except OSError:
            return False
        return True

    def store(self, on: bool) -> None:
        with suppress(OSError):  # common.no-throw: the setting still holds for this instance
            if on:
                os.close(os.open(self._path, FLAGS, PRIVATE))
            else:
                os.unlink(self._path)
