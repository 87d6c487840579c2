"""Appends its stdin to a file, and opens that again on SIGHUP. It never rotates."""

import os
import signal
import sys


def reopen(*_):
    os.dup2(fd := os.open(sys.argv[1], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o644), 9)
    os.close(fd)


reopen()
signal.signal(signal.SIGHUP, reopen)
for line in sys.stdin.buffer:
    os.write(9, line)
