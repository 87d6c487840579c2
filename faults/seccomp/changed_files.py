"""Finds the protected file (`faults/protection.py`), if any, that a stopped system call would change.

A write needs no check, because its descriptor has passed this one when it was opened.
"""

import os
from typing import NamedTuple

from tailproof.faults.disk import Disk
from tailproof.faults.protection import PROTECTION, opens_for_change
from tailproof.faults.seccomp.paths import AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, absolute, resolve
from tailproof.faults.seccomp.thread import Thread


class _File(NamedTuple):
    """Which arguments of a call name a file that it changes, by their positions."""

    descriptor: int | None = None  # of the file or, with a path, of the directory that the path starts from
    path: int | None = None
    follows: bool = True  # a symlink at the end of the path
    flags: int | None = None  # its AT_SYMLINK_ flags, which can reverse `follows`


_PATH, _NAME, _DESCRIPTOR = _File(path=0), _File(path=0, follows=False), _File(descriptor=0)
_PATH_AT, _NAME_AT = _File(0, 1), _File(0, 1, follows=False)

CHANGED_FILES = {
    **dict.fromkeys(("open", "creat", "truncate", "chmod", "chown", "utime", "utimes"), (_PATH,)),
    **dict.fromkeys(("openat", "openat2", "fchmodat", "futimesat"), (_PATH_AT,)),
    **dict.fromkeys(("fchmod", "fchown", "fsetxattr", "fremovexattr"), (_DESCRIPTOR,)),
    **dict.fromkeys(("setxattr", "removexattr"), (_PATH,)),
    **dict.fromkeys(("fchmodat2", "utimensat"), (_File(0, 1, flags=3),)),
    "fchownat": (_File(0, 1, flags=4),),
    # A hard link would let the file be written under a name in the scratch directory.
    **dict.fromkeys(("unlink", "rmdir", "lchown", "lsetxattr", "lremovexattr", "link"), (_NAME,)),
    "linkat": (_File(0, 1, follows=False, flags=4),),
    "unlinkat": (_NAME_AT,),
    "rename": (_NAME, _File(path=1, follows=False)),
    **dict.fromkeys(("renameat", "renameat2"), (_NAME_AT, _File(2, 3, follows=False))),
}


def protected_file(thread: Thread, call: str, disk: Disk | None) -> str | None:
    """The file's real path. `call` is a key of CHANGED_FILES, and `disk` is that of the current scenario."""
    arguments, open_flags = thread.arguments, _open_flags(thread, call)
    if open_flags is not None and not opens_for_change(open_flags):
        return None
    for file in CHANGED_FILES[call]:
        follows = file.follows and not (open_flags or 0) & os.O_NOFOLLOW
        if file.flags is not None and arguments[file.flags] & (AT_SYMLINK_FOLLOW | AT_SYMLINK_NOFOLLOW):
            follows = not follows
        start = AT_FDCWD if file.descriptor is None else arguments[file.descriptor]
        named = absolute(thread, start, "" if file.path is None else thread.string(arguments[file.path]))
        if disk and disk.plain_name(named):
            continue
        path = resolve(thread.tid, named, follow=follows)
        if PROTECTION.covers(path, opening=open_flags is not None):
            return path
    return None


def _open_flags(thread: Thread, call: str) -> int | None:
    """None for a call that opens nothing."""
    match call:
        case "openat":
            return thread.arguments[2]
        case "open":
            return thread.arguments[1]
        case "openat2":
            return thread.words(thread.arguments[2], 1)[0]
        case "creat":
            return os.O_WRONLY
    return None
