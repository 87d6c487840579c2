"""Decides which of the user's files a target must not change.

A file is protected if it was created before the check began and lies outside the scratch directories,
the caches of toolchains and the paths that the user has declared writable. The seccomp injector enforces
this (`seccomp/changed_files.py`), as does the adapter for a user's Python config (`loggers/own/fence.py`).

The settings travel in an environment variable, so that they reach a check's workers and adapters.
"""

import ctypes
import json
import os
import re
import stat
import struct
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

VARIABLE = "TAILPROOF_PROTECTION"

# Where toolchains keep what they rewrite as they run: an environment variable, and the default without it.
# All of ~/.cache would be too much, because programs keep logs there too.
_CACHES = {
    "PYTHONPYCACHEPREFIX": "",
    "GOCACHE": "{cache}/go-build",
    "GOMODCACHE": "~/go/pkg/mod",
    "CARGO_HOME": "~/.cargo",
    "CARGO_TARGET_DIR": "",
    "RUSTUP_HOME": "~/.rustup",
    "npm_config_cache": "~/.npm",
    "NPM_CONFIG_CACHE": "",
    "NODE_COMPILE_CACHE": "",
    "GRADLE_USER_HOME": "~/.gradle",
    "CCACHE_DIR": "{cache}/ccache",
}
_MORE_CACHES = ("{cache}/tailproof", "~/.m2/repository")
_CACHE_NAMES = re.compile(
    r"/(__pycache__|hsperfdata_[^/]+|node_modules/\.cache|node-compile-cache|\.config/go/telemetry)(/|$)"
)
_CACHE_TAG = "CACHEDIR.TAG"  # the conventional mark of a cache, as in Cargo's `target` and uv's directories

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
_STATX = struct.Struct("I76xqI164x")  # struct statx: which fields are valid, and the birth time
_libc = ctypes.CDLL(None)


def opens_for_change(flags: int) -> bool:
    """Whether a call of `open` with these flags can change a file that exists."""
    exclusive = flags & os.O_CREAT and flags & os.O_EXCL
    return bool(flags & (os.O_WRONLY | os.O_RDWR | os.O_TRUNC)) and not exclusive


def refusal(path: str) -> str:
    return (
        f"refused to let the target change {path}, which was there before the check. "
        "If it may do so, give that path or its folder to --writable"
    )


def _is_within(path: str, directories: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(each.rstrip("/") + "/") for each in directories)


def _birth_time(path: str) -> float | None:
    """None where the filesystem does not record it."""
    if sys.platform != "linux":
        return getattr(os.lstat(path), "st_birthtime", None)
    status = ctypes.create_string_buffer(_STATX.size)
    _libc.statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, status)
    valid, seconds, nanoseconds = _STATX.unpack(status)
    return seconds + nanoseconds / 1e9 if valid & _STATX_BTIME and seconds else None


def _cache_directories() -> list[str]:
    cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    defaults = [each.format(cache=cache) for each in (*_CACHES.values(), *_MORE_CACHES)]
    paths = filter(None, [*defaults, *map(os.environ.get, _CACHES)])
    return [os.path.realpath(os.path.expanduser(path)) for path in paths]


def _is_in_a_cache(path: str) -> bool:
    if _CACHE_NAMES.search(path) or _is_within(path, _cache_directories()):
        return True
    while (path := os.path.dirname(path)) != "/":
        if os.path.exists(f"{path}/{_CACHE_TAG}"):
            return True
    return False


class Protection:
    def __init__(self) -> None:
        inherited = json.loads(os.environ.get(VARIABLE, "{}"))
        self.started: float = inherited.get("started", time.time())
        self.writable: list[str] = inherited.get("writable", [])
        self.scratch: set[str] = set()  # the scratch directories of this process
        self.refused: list[str] = []  # the paths that the targets of this process were not let change

    @contextmanager
    def during_check(self, writable: Iterable[os.PathLike[str]]) -> Iterator[None]:
        """Protect the files that exist now, in this process and in those that it starts."""
        before = self.started, self.writable
        self.started, self.refused = time.time(), []
        self.writable = [os.path.abspath(os.path.expanduser(path)) for path in writable]
        os.environ[VARIABLE] = json.dumps({"started": self.started, "writable": self.writable})
        try:
            yield
        finally:
            del os.environ[VARIABLE]
            self.started, self.writable = before

    def is_declared_writable(self, path: str) -> bool:
        return _is_within(path, [*self.writable, *map(os.path.realpath, self.writable)])

    def covers(self, path: str, *, opening: bool = False) -> bool:
        """Whether the file is protected. `path` is absolute, and only its last part may be a symlink.

        Terminals, pipes and /dev/null store nothing, so `opening` them is allowed; removing them is not.
        """
        if _is_within(path, ("/proc", *self.scratch)):
            return False
        try:
            status = os.lstat(path)
        except (OSError, ValueError):
            return False
        if opening and stat.S_IFMT(status.st_mode) not in (stat.S_IFREG, stat.S_IFBLK):
            return False
        born = _birth_time(path)
        if born is None:
            # A recent change proves nothing, as a live log has one too. Only a temp file gets the benefit.
            is_temporary = _is_within(path, ("/tmp", "/dev/shm", os.environ.get("TMPDIR") or "/tmp"))
            born = status.st_ctime if is_temporary else 0
        return born < self.started and not self.is_declared_writable(path) and not _is_in_a_cache(path)

    def note_refusal(self, path: str) -> None:
        if path not in self.refused:
            self.refused.append(path)


PROTECTION = Protection()
