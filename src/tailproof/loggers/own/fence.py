"""Keeps a user's Python code away from their real files, whichever injector runs.

A settings module may open its real log as it is imported, and a rotator may have a path or a host of its own,
which no rewriting of the config reaches. Python announces each such call to an audit hook before it is made,
and the hook ends the adapter with the reason. During the import, the common calls are made harmless instead,
so that the check can go on.

This guards against accidents. It is no sandbox: it does not see into C extensions or child processes.
"""

import builtins
import io
import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from tailproof.faults.protection import PROTECTION, opens_for_change, refusal

# For each event that changes a file, where its paths stand among the arguments.
CHANGES = {
    "os.rename": (0, 1),
    "os.link": (1,),
    "os.symlink": (1,),
    "os.remove": (0,),
    "os.rmdir": (0,),
    "os.mkdir": (0,),
    "os.truncate": (0,),
    "os.chmod": (0,),
    "os.chown": (0,),
    "os.utime": (0,),
    "shutil.rmtree": (0,),
}
CREATING = {"os.link", "os.symlink", "os.mkdir"}  # these fail on a file that exists
NOT_FOLLOWING = {"os.rename", "os.remove", "os.rmdir"}  # these change a symlink itself
NETWORK = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

# The functions of `os` that do nothing to a protected file during the import, each with its event.
SKIPPED = {
    "rename": "os.rename",
    "replace": "os.rename",
    "unlink": "os.remove",
    **{name: f"os.{name}" for name in ("remove", "truncate", "chmod", "chown", "utime")},
}


class Fence:
    def __init__(self) -> None:
        self.spared: list[str] = []  # the protected files that the import would have changed
        self._directories: deque[str] = deque(maxlen=8)  # an earlier instance may still be closing
        self._confined = False
        self._importing = False
        self._harmless = {os.devnull}
        sys.addaudithook(self._notice)

    def allow(self, directory: str) -> None:
        self._directories.append(os.path.join(os.path.abspath(directory), ""))

    def confine_to(self, directory: str) -> None:
        """From now on, the code may not even make a new file elsewhere, or use the network."""
        self.allow(directory)
        self._confined = sys.dont_write_bytecode = True

    @contextmanager
    def importing(self) -> Iterator[None]:
        """Meanwhile, opening a protected file to write opens /dev/null, and other changes are skipped."""
        with ExitStack() as undo:
            for module, name in (
                (builtins, "open"),
                (io, "open"),
                *((os, each) for each in ("open", *SKIPPED)),
            ):
                function = getattr(module, name)
                undo.callback(setattr, module, name, function)
                setattr(module, name, _Sparing(self, function, SKIPPED.get(name)))
            self._importing = True
            undo.callback(setattr, self, "_importing", False)
            yield

    def spares(self, event: str, target: Any) -> bool:
        path = _protected(event, target) if self._importing else None
        if path and path not in self.spared:
            self.spared.append(path)
        return bool(path)

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & WRITING:
            may_have_dir_fd = arguments[1] is None  # it comes from `os.open`, which does not say
            if self._confined or not may_have_dir_fd or os.path.isabs(arguments[0]):
                self._check(event, arguments[0], only_creates=not opens_for_change(arguments[2]))
        elif event == "tempfile.mkstemp" and self._confined:
            self._harmless.add(os.fsdecode(arguments[0]))
        elif event in CHANGES:
            has_dir_fd = event != "os.truncate" and arguments[-1] not in (-1, None)
            for position in CHANGES[event] if self._confined or not has_dir_fd else ():
                self._check(event, arguments[position], only_creates=event in CREATING)
        elif event in NETWORK and self._confined:
            _stop(f"the config's own code was about to use the network ({event}), so it was stopped")

    def _check(self, event: str, target: Any, *, only_creates: bool) -> None:
        if isinstance(target, int):
            return
        path = os.path.abspath(os.fsdecode(target))
        if path in self._harmless or _is_within(path, self._directories) or _in_tempfile_module():
            return
        # Links are followed only now, because each call on the log directory is one more that can be faulted.
        if not only_creates and (protected := _protected(event, path)):
            _stop(refusal(protected))
        if not self._confined or PROTECTION.is_declared_writable(path):
            return
        if not _is_within(path, {os.path.join(os.path.realpath(each), "") for each in self._directories}):
            _stop(
                f"the config's own code was about to change {path}, which is outside the directory of its"
                " log file, so it was stopped. If it may do so, give that path or its folder to --writable"
            )


class _Sparing:
    """Stands in for a function that opens a file or, if it has an `event`, changes one.

    It is an object because a function that a class stores, as in `_open = open`, would become a method.
    """

    def __init__(self, fence: Fence, function: Callable[..., Any], event: str | None) -> None:
        self._fence, self._function, self._event = fence, function, event

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        if self._event:
            paths = arguments[: len(CHANGES[self._event])] if keywords.get("dir_fd") is None else ()
            if any(self._fence.spares(self._event, path) for path in paths):
                return None
        elif arguments:
            mode = arguments[1] if arguments[1:] else keywords.get("mode", keywords.get("flags", "r"))
            writes = opens_for_change(mode) if isinstance(mode, int) else set(mode) & set("wa+")
            if writes and self._fence.spares("open", arguments[0]):
                arguments = (os.devnull, *arguments[1:])
        return self._function(*arguments, **keywords)


def _protected(event: str, target: Any) -> str | None:
    """The real path of the file that the event would change, if that is protected."""
    if isinstance(target, int):
        return None
    folder, name = os.path.split(os.path.abspath(os.fsdecode(target)))
    path = os.path.join(os.path.realpath(folder), name)
    if event not in NOT_FOLLOWING:
        path = os.path.realpath(path)
    return path if PROTECTION.covers(path, opening=event == "open") else None


def _is_within(path: str, directories: Iterable[str]) -> bool:
    return (path + os.sep).startswith(tuple(directories))


def _in_tempfile_module() -> bool:
    """It probes the temporary directory with a file of its own. The frames are this, _check and _notice."""
    return sys._getframe(3).f_globals.get("__name__") == "tempfile"


def _stop(reason: str) -> None:
    """An exception would not do, since `logging` swallows it."""
    os.write(2, f"{reason}\n".encode(errors="replace"))
    os._exit(2)
