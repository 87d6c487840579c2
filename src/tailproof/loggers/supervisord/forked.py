"""Runs a Python program's `main` in a fork of the adapter, which has imported it already.

A new interpreter makes thousands of file calls as it imports, and under the injector they take a second.
"""

import gc
import os
import traceback
from collections.abc import Callable
from typing import NoReturn


class Forked:
    """The child, with those methods of `subprocess.Popen` that `piped.Program` uses."""

    def __init__(self, main: Callable[[], object], stderr: int) -> None:
        self.returncode: int | None = None
        self.pid = os.fork()
        if not self.pid:
            _run(main, stderr)

    def poll(self) -> int | None:
        return self._collect(os.WNOHANG)

    def wait(self) -> int | None:
        return self._collect(0)

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            os.kill(self.pid, number)

    def _collect(self, options: int) -> int | None:
        if self.returncode is None:
            pid, status = os.waitpid(self.pid, options)
            self.returncode = os.waitstatus_to_exitcode(status) if pid else None
        return self.returncode


def _run(main: Callable[[], object], stderr: int) -> NoReturn:
    status = 1
    try:
        gc.freeze()  # the adapter's file objects must not close numbers that the program has by then
        null = os.open(os.devnull, os.O_RDWR)
        for standard, fd in enumerate([null, null, stderr]):
            os.dup2(fd, standard)
        os.closerange(3, os.sysconf("SC_OPEN_MAX"))
        main()
        status = 0
    except SystemExit as exit:
        status = int(bool(exit.code))
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
