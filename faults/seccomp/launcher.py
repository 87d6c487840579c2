"""A script that waits until the harness traces it, installs the seccomp filter, and executes the target.

Run as `python -I -S launcher.py FILTER_HEX COMMAND...`. It runs again after every kill, so it imports as
little as it can: `_signal` in place of `signal`, for example.
"""

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import sys

PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
MODE_FILTER = 2


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def main() -> None:
    instructions, *command = sys.argv[1:]
    if not os.read(0, 1):  # without a tracer, the filter would fail every file call
        return
    for ignored_by_python in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(ignored_by_python, _signal.SIG_DFL)

    libc, long = ctypes.CDLL(None, use_errno=True), ctypes.c_long
    code = bytes.fromhex(instructions)
    program = Program(len(code) // 8, code)
    libc.prctl(PR_SET_NO_NEW_PRIVS, long(1), long(0), long(0), long(0))
    if libc.prctl(PR_SET_SECCOMP, long(MODE_FILTER), ctypes.byref(program), long(0), long(0)):
        sys.exit(f"a seccomp filter is refused: {os.strerror(ctypes.get_errno())}")
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main()
