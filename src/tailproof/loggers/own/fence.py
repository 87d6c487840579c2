"""Keeps a user's handler inside the scratch directory.

A rotator or a subclass may have a path or a host of its own, which no rewriting of the config reaches. Python
announces each such call to an audit hook before it is made, and the hook ends the adapter with the reason.
This guards against accidents. It is no sandbox: it does not see into C extensions or child processes.
"""

import os
import sys
from collections import deque
from collections.abc import Iterable
from typing import Any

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
}
NETWORK = {"socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo", "socket.gethostbyname"}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC


class Fence:
    def __init__(self) -> None:
        self._directories: deque[str] = deque(maxlen=8)  # an earlier instance may still be closing
        self._harmless = {os.devnull}

    def allow(self, directory: str) -> None:
        if not self._directories:
            sys.dont_write_bytecode = True
            sys.addaudithook(self._notice)
        self._directories.append(os.path.join(os.path.abspath(directory), ""))

    def _notice(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & WRITING:
            self._check(arguments[0])
        elif event == "tempfile.mkstemp":
            self._harmless.add(os.fsdecode(arguments[0]))
        elif event in CHANGES:
            for position in CHANGES[event]:
                self._check(arguments[position])
        elif event in NETWORK:
            _stop(f"use the network ({event})")

    def _check(self, target: Any) -> None:
        if isinstance(target, int):
            return
        path = os.path.abspath(os.fsdecode(target))
        if path in self._harmless or _is_within(path, self._directories) or _in_tempfile_module():
            return
        # Links are followed only now, because each call on the log directory is one more that can be faulted.
        if not _is_within(path, {os.path.join(os.path.realpath(each), "") for each in self._directories}):
            _stop(f"change {path}, which is outside the directory of its log file")


def _is_within(path: str, directories: Iterable[str]) -> bool:
    return (path + os.sep).startswith(tuple(directories))


def _in_tempfile_module() -> bool:
    """It probes the temporary directory with a file of its own. The frames are this, _check and _notice."""
    return sys._getframe(3).f_globals.get("__name__") == "tempfile"


def _stop(attempt: str) -> None:
    """An exception would not do, since `logging` swallows it."""
    os.write(2, f"the config's own code was about to {attempt}, so it was stopped\n".encode(errors="replace"))
    os._exit(2)
