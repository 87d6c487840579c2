"""A thread that is stopped in a system call: reading its memory and state, and answering it."""

import ctypes
import errno
import fcntl
import os
import struct
import time

_RECEIVE, _SEND, _ADD_FD, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_CONTINUE = 1
_ADD_FD_AND_SEND = 2
_SYNC_WAKE_UP = 1
_NOTIFICATION = struct.Struct("QIIiIQ6q")
_RESPONSE = struct.Struct("QqiI")
_PAGE = 4096
_PATH_MAX = 4096

_libc = ctypes.CDLL(None, use_errno=True)
_VECTOR = struct.Struct("qq").pack
_ZERO, _ONE = ctypes.c_ulong(0), ctypes.c_ulong(1)
_SMALL_BUFFER = ctypes.create_string_buffer(_PAGE)  # reused, as making one costs more than filling it


def proc_text(path: str) -> bytes:
    """Several times faster than `open().read()`, which matters for a file read at every write."""
    fd = os.open(path, os.O_RDONLY)
    try:
        return os.read(fd, 8192)
    finally:
        os.close(fd)


def proc_field(text: bytes, label: bytes) -> bytes:
    start = text.index(label) + len(label)
    return text[start : text.index(b"\n", start)].strip()


def prefer_one_core(listener: int) -> None:
    """Linux 6.6 can hand the core straight to the other side, which halves a round trip."""
    _libc.ioctl(listener, ctypes.c_ulong(_SET_FLAGS), ctypes.c_ulong(_SYNC_WAKE_UP))


class Notification:
    """Raises OSError, like each of its methods that reads, if the thread has gone meanwhile."""

    __slots__ = ("arguments", "audit_id", "id", "listener", "number", "tid")

    def __init__(self, listener: int) -> None:
        buffer = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, buffer)
        fields: tuple[int, ...] = _NOTIFICATION.unpack(buffer)
        self.id, self.tid, _, self.number, self.audit_id = fields[:5]
        self.arguments = fields[6:]
        self.listener = listener

    def memory(self, address: int, length: int) -> bytes:
        buffer = _SMALL_BUFFER if length <= _PAGE else ctypes.create_string_buffer(length)
        ours, theirs = _VECTOR(ctypes.addressof(buffer), length), _VECTOR(address, length)
        if _libc.process_vm_readv(self.tid, ours, _ONE, theirs, _ONE, _ZERO) != length:
            raise OSError(ctypes.get_errno() or errno.EFAULT, "cannot read the target's memory")
        return bytes(memoryview(buffer)[:length])

    def string(self, address: int) -> str:
        text = b""
        while address and b"\0" not in text and len(text) < _PATH_MAX:
            # No further than the end of the page, as the next may not be mapped.
            text += self.memory(address + len(text), min(256, _PAGE - (address + len(text)) % _PAGE))
        return os.fsdecode(text.partition(b"\0")[0])

    def vectors(self, address: int, count: int) -> bytes:
        pieces = struct.iter_unpack("QQ", self.memory(address, 16 * count))
        return b"".join(self.memory(start, length) for start, length in pieces)

    def fd_path(self, fd: int) -> str:
        return f"/proc/{self.tid}/fd/{fd}"

    def fd_state(self, fd: int) -> tuple[int, int]:
        """A descriptor's offset and flags."""
        words = proc_text(f"/proc/{self.tid}/fdinfo/{fd}").split(maxsplit=4)
        return int(words[1]), int(words[3], 8)

    def status(self, label: bytes) -> bytes:
        return proc_field(proc_text(f"/proc/{self.tid}/status"), b"\n" + label + b":")

    def proceed(self) -> None:
        """Let the kernel run the call. Nothing tells us when it has."""
        self._send(0, 0, _CONTINUE)

    def proceed_and_wait(self, fd: int | None = None) -> None:
        """Let the kernel run the call. It has when `fd`'s offset moves, or else when the thread sleeps."""
        deadline = time.monotonic() + 2
        try:
            before = fd is not None and self.fd_state(fd)
            self.proceed()
            while time.monotonic() < deadline:
                if (fd is not None and self.fd_state(fd) != before) or self.status(b"State")[:1] not in b"RD":
                    return
                os.sched_yield()
        except OSError:
            return  # it has closed the descriptor, or ended

    def finish(self, value: int, error: int) -> None:
        self._send(0 if error else value, -error, 0)

    def finish_with(self, fd: int, flags: int) -> None:
        """Return a copy of our descriptor from the call."""
        request = struct.pack("QIIII", self.id, _ADD_FD_AND_SEND, fd, 0, flags & os.O_CLOEXEC)
        try:
            fcntl.ioctl(self.listener, _ADD_FD, request)
        except OSError as error:
            self.finish(0, error.errno or errno.EIO)

    def _send(self, value: int, error: int, flags: int) -> None:
        try:  # noqa: SIM105 - suppress() is measurably slower here
            fcntl.ioctl(self.listener, _SEND, _RESPONSE.pack(self.id, value, error, flags))
        except OSError:
            pass  # the thread has been killed
