"""Installs the filter, sends its listener to the harness, and becomes the target.

Run as `python -I -S launcher.py SOCKET SECCOMP_NUMBER FILTER_HEX COMMAND...`. It runs again after
every kill, so it imports the bare C modules.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import ctypes
import os
import sys

PR_SET_NO_NEW_PRIVS = 38
SET_MODE_FILTER = 1
NEW_LISTENER = 1 << 3
WAIT_KILLABLE_RECV = (
    1 << 5
)  # Linux 5.19. Without it a signal restarts a held write, which is then stored twice.


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def main() -> None:
    descriptor, number, instructions, *command = sys.argv[1:]
    channel = _socket.socket(fileno=int(descriptor))
    os.set_inheritable(channel.fileno(), False)
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # SIGXFSZ stays ignored: short writes use RLIMIT_FSIZE

    libc, long = ctypes.CDLL(None, use_errno=True), ctypes.c_long
    code = bytes.fromhex(instructions)
    program = Program(len(code) // 8, code)
    libc.prctl(PR_SET_NO_NEW_PRIVS, long(1), long(0), long(0), long(0))
    flags = NEW_LISTENER | WAIT_KILLABLE_RECV
    listener = libc.syscall(long(int(number)), long(SET_MODE_FILTER), long(flags), ctypes.byref(program))
    # From here until the listener is sent, any file call would wait for ever.
    if listener < 0:
        channel.send(os.strerror(ctypes.get_errno()).encode())
        os._exit(1)
    channel.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))])
    try:
        os.execvp(command[0], command)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    main()
