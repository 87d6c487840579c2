"""A pipe that becomes readable when a traced thread stops, so that an event loop can wait for that.

Each stop raises SIGCHLD, which Python turns into a byte on the pipe. Taking a signal costs about as
much as serving a call, so the bell can be muted while someone looks for stops anyway.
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


class Bell:
    def __init__(self) -> None:
        """Raises ValueError outside the main thread."""
        self._old_handler = signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.siginterrupt(signal.SIGCHLD, False)
        self.fd, self._clapper = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
        self._old_wakeup = signal.set_wakeup_fd(self._clapper, warn_on_full_buffer=False)
        self._old_mask = signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])
        self.muted = False
        self._ringing = _Action()

    def mute(self) -> None:
        if not self.muted:
            self.muted = True
            _libc.sigaction(signal.SIGCHLD, _DISCARD, self._ringing)

    def unmute(self) -> None:
        """It does not ring for the stops that came meanwhile."""
        if self.muted:
            self.muted = False
            _libc.sigaction(signal.SIGCHLD, self._ringing, None)

    def ring(self) -> None:
        with suppress(BlockingIOError):
            os.write(self._clapper, b".")

    def clear(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.fd, 4096)

    def close(self) -> None:
        signal.pthread_sigmask(signal.SIG_SETMASK, self._old_mask)
        signal.set_wakeup_fd(self._old_wakeup)
        signal.signal(signal.SIGCHLD, self._old_handler or signal.SIG_DFL)
        os.close(self.fd)
        os.close(self._clapper)
