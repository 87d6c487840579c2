"""Resolves a path as the kernel would for a traced thread, through symlinks and `/proc/self`."""

import os

from tailproof.faults.seccomp.thread import Thread

DELETED = " (deleted)"
MAX_SYMLINKS = 40  # as in the kernel
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_SYMLINK_FOLLOW = -100, 0x100, 0x400


def c_int(argument: int) -> int:
    """The value of an argument of type `int`. The upper half of its register is undefined."""
    return (argument + 0x80000000 & 0xFFFFFFFF) - 0x80000000


def absolute(thread: Thread, at: int, path: str) -> str:
    """Start a relative path at the descriptor `at`, as `openat` does. An empty path means `at` itself."""
    if path.startswith("/"):
        return path
    base = os.readlink(f"/proc/{thread.tid}/cwd" if c_int(at) == AT_FDCWD else thread.fd_path(c_int(at)))
    return f"{base}/{path}" if path else base


def resolve(tid: int, path: str, *, follow: bool) -> str:
    """Resolve the symlinks in an absolute path; one in its last part only if `follow` is set.

    A link in /proc to a deleted file is left as it is, since the file has no other path.
    """
    found, links = "", 0
    parts = path.split("/")[::-1]
    while parts:
        part = parts.pop()
        if part == "..":
            found = found.rpartition("/")[0]
        elif found == "/proc" and part in ("self", "thread-self"):
            found = f"/proc/{tid}"  # or "self" would mean the harness
        elif part not in ("", "."):
            parent, found = found, f"{found}/{part}"
            target = _link_target(found) if (parts or follow) and links < MAX_SYMLINKS else None
            if target and not (found.startswith("/proc/") and target.endswith(DELETED)):
                found, links = "" if target.startswith("/") else parent, links + 1
                parts += target.split("/")[::-1]
    return found


def _link_target(path: str) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None
