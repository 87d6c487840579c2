"""Puts the virtual change and birth times of a scratch file into the answer to a `stat` call.

No call can set those two on the file itself, as `faults/disk.py` does with the modification time.

Any other file that has changed during the check gets its change time moved by the clock's offset. A server
may use such a file as a heartbeat, and would take its workers for dead.
"""

import os
import stat
import struct
from functools import partial

from tailproof.faults.clock import SECOND
from tailproof.faults.disk import Disk
from tailproof.faults.protection import PROTECTION
from tailproof.faults.seccomp.paths import c_int
from tailproof.faults.seccomp.sleeps import packed_time
from tailproof.faults.seccomp.thread import Thread

# For each call, which argument is the buffer for its answer.
STAT_CALLS = {"stat": 1, "fstat": 1, "lstat": 1, "fstatat": 2, "statx": 4}
_PATH_ARGUMENTS = {"stat": 0, "lstat": 0, "fstatat": 1, "statx": 1}

_STAT, _STAT_CHANGED_AT = struct.Struct("QQ"), 104  # the device and the inode
_STATX, _STATX_BORN_AT = struct.Struct("32xQ96xII"), 80  # the inode and the device. The change time follows.
_TIME = struct.Struct("qI")


def asks_about_an_old_file(thread: Thread, call: str, disk: Disk) -> bool:
    """Whether the call is sure to be about a file that is older than the check, and so needs no attention.

    A runtime makes thousands of those as it starts.
    """
    path = "" if call == "fstat" else thread.string(thread.arguments[_PATH_ARGUMENTS[call]])
    if path and (not path.startswith("/") or path.startswith((disk.root, "/proc/", "/dev/"))):
        return False
    try:
        status = os.lstat(path) if path else os.stat(thread.fd_path(c_int(thread.arguments[0])))
    except OSError:
        return False
    return status.st_ctime < PROTECTION.started - 1 and not stat.S_ISLNK(status.st_mode)


def correct_answer(thread: Thread, call: str, disk: Disk, offset: int) -> None:
    """Have the thread stop again when its call has ended, for the correction."""
    correct = _correct_statx if call == "statx" else _correct_stat
    thread.at_result = partial(correct, thread, thread.arguments[STAT_CALLS[call]], disk, offset)


def _correct_stat(thread: Thread, buffer: int, disk: Disk, offset: int, result: int) -> None:
    if result:
        return
    if times := disk.times_of(*_STAT.unpack(thread.memory(buffer, _STAT.size))):
        thread.write_memory(buffer + _STAT_CHANGED_AT, packed_time(times.changed))
    else:
        _move_if_recent(thread, buffer + _STAT_CHANGED_AT, offset)


def _move_if_recent(thread: Thread, address: int, offset: int) -> None:
    seconds, nanoseconds = _TIME.unpack(thread.memory(address, _TIME.size))
    if seconds + nanoseconds / SECOND > PROTECTION.started:
        thread.write_memory(address, packed_time(seconds * SECOND + nanoseconds + offset))


def _correct_statx(thread: Thread, buffer: int, disk: Disk, offset: int, result: int) -> None:
    if not result:
        inode, major, minor = _STATX.unpack(thread.memory(buffer, _STATX.size))
        if times := disk.times_of(os.makedev(major, minor), inode):
            thread.write_memory(buffer + _STATX_BORN_AT, packed_time(times.born) + packed_time(times.changed))
        else:
            _move_if_recent(thread, buffer + _STATX_BORN_AT + 16, offset)
