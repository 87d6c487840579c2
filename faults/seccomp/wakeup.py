"""A pipe that becomes readable when a traced thread stops, so that an event loop can wait for stops.

Each stop raises SIGCHLD, and Python's `set_wakeup_fd` turns the signal into a byte on the pipe. Handling a
signal costs about as much as serving a system call, so the signal can be disabled while the tracer polls
for stops anyway.
"""

import ctypes
import os
import signal
from contextlib import suppress

# Room for a `struct sigaction`. All zeros is the default action, which for SIGCHLD is to discard it.
_Action = ctypes.c_long * 64
_DISCARD = _Action()
# Not `signal.signal`, which complains on stderr of a signal that comes just as its handler is taken away.
_libc = ctypes.CDLL(None)


class WakeupPipe:
    def __init__(self) -> None:
        """Raises ValueError outside the main thread, where Python cannot set a signal handler."""
        self._old_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.siginterrupt(signal.SIGCHLD, False)
        self.fd, self._write_end = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._old_wakeup = signal.set_wakeup_fd(self._write_end, warn_on_full_buffer=False)
        self._old_mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        self.is_disabled = False
        self._saved_action = _Action()

    def disable(self) -> None:
        if not self.is_disabled:
            self.is_disabled = True
            _libc.sigaction(signal.SIGCHLD, _DISCARD, self._saved_action)

    def enable(self) -> None:
        """The pipe does not become readable for stops that came while the signal was disabled."""
        if self.is_disabled:
            self.is_disabled = False
            _libc.sigaction(signal.SIGCHLD, self._saved_action, None)

    def wake(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._write_end, b".")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.fd, 4096)

    def close(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._old_mask)
        signal.set_wakeup_fd(self._old_wakeup)
        signal.signal(signal.SIGCHLD, self._old_handler or signal.SIG_DFL)
        os.close(self.fd)
        os.close(self._write_end)
