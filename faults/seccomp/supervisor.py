"""Starts a program under the filter, and serves its trapped calls."""

import os
import select
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tailproof.faults.child import Child
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp import syscalls
from tailproof.faults.seccomp.attempts import Trapped
from tailproof.faults.seccomp.decoding import Decoder, Elsewhere
from tailproof.faults.seccomp.kernel import Notification, prefer_one_core, proc_field, proc_text
from tailproof.spec.errors import NoVerdict

MOST_TAKEN_BYTES = 2**24  # of one write to stdout; more than a reply may have


class Unavailable(Exception):
    """This machine cannot run the seccomp injector."""


class SeccompChild(Child):
    def __init__(self, command: Sequence[str], loop: Loop) -> None:
        architecture = syscalls.native()
        if not architecture:
            raise Unavailable("it needs Linux on x86-64 or AArch64")
        self._audit_id = architecture.audit_id
        self._decoders: dict[int, Callable[..., Trapped]] = {
            number: getattr(Decoder, name)
            for name, number in architecture.numbers.items()
            if hasattr(Decoder, name)
        }
        self._loop = loop
        self._listener: int | None = None
        self._poller = select.poll()
        self._threads_seen: set[int] = set()
        self._members: dict[int, int] = {}  # each live process that has made a file call, to its pidfd
        self._channel, theirs = socket.socketpair()
        with theirs:
            launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
            arguments = [str(theirs.fileno()), str(architecture.seccomp), architecture.filter().hex()]
            self._start([*launcher, *arguments, *command], [theirs.fileno()])
        assert self.process.stdout
        self._stdout = os.readlink(f"/proc/self/fd/{self.process.stdout.fileno()}")
        self._writes = {architecture.numbers[name]: name for name in ("write", "writev")}
        loop.readers[self._channel.fileno()] = self._accept_listener

    def attach(self, gate: Gate | None) -> None:
        super().attach(gate)
        self._threads_seen.clear()

    def _accept_listener(self) -> None:
        self._loop.forget(self._channel.fileno())
        with self._channel:
            message, descriptors, _, _ = socket.recv_fds(self._channel, 200, 1)
        if not descriptors:
            raise Unavailable(f"it needs Linux 5.19 or later, and the kernel answered: {message.decode()}")
        self._listener = descriptors[0]
        prefer_one_core(self._listener)
        self._poller.register(self._listener, select.POLLIN)
        self._loop.readers[self._listener] = self._serve

    def _serve(self) -> None:
        assert self._listener is not None
        events = self._poller.poll(0)  # receiving would block if the last process has ended
        if not events or not events[0][1] & select.POLLIN:
            if events:
                self._loop.forget(self._listener)
            return
        try:
            thread = Notification(self._listener)
        except OSError:
            return  # a signal interrupted the call before we got to it
        if thread.audit_id != self._audit_id:
            raise NoVerdict("the target is built for another architecture; try --injector portable")
        try:
            if thread.tid not in self._threads_seen:
                self._meet(thread)
            if thread.arguments[0] == 1 and thread.number in self._writes and self._take_reply(thread):
                return
            if not self.gate:
                raise Elsewhere
            attempt = self._decoders[thread.number](Decoder(thread, self.gate.disk), *thread.arguments)
        except PermissionError as error:
            raise NoVerdict(
                f"cannot look into the target ({error.strerror}); try --injector portable"
            ) from None
        except (Elsewhere, OSError):  # a bad descriptor or address is the kernel's to report
            thread.proceed()
        else:
            self.gate.enter(attempt)

    def _take_reply(self, thread: Notification) -> bool:
        """Take a write to stdout ourselves, and end it only once the next request may have been sent.

        Then neither side sleeps on a pipe. Waking from one moves a process to an idle core, which is slow.
        """
        fd, address, length = thread.arguments[:3]
        if os.readlink(thread.fd_path(fd)) != self._stdout:
            return False
        if self._writes[thread.number] == "writev":
            data = thread.vectors(address, length)
        else:
            data = thread.memory(address, min(length, MOST_TAKEN_BYTES))
        self._loop.postponed.append(lambda: thread.finish(len(data), 0))
        self.on_stdout(data)
        return True

    def _meet(self, thread: Notification) -> None:
        self._threads_seen.add(thread.tid)
        pid = int(thread.status(b"Tgid"))
        if pid not in self._members:
            self._members[pid] = os.pidfd_open(pid)
            self._loop.readers[self._members[pid]] = lambda: self._part(pid)

    def _part(self, pid: int) -> None:
        pidfd = self._members.pop(pid)
        self._loop.forget(pidfd)
        os.close(pidfd)

    def activity(self) -> object | None:
        waiting = self.gate.held + self.gate.delayed if self.gate else []
        held = {attempt.thread.tid for attempt in waiting if isinstance(attempt, Trapped)}
        switches = []
        try:
            for pid in self._members:
                for tid in os.listdir(f"/proc/{pid}/task"):
                    status = proc_text(f"/proc/{pid}/task/{tid}/status")
                    # A held thread shows as D once a signal has reached it.
                    if proc_field(status, b"\nState:")[:1] not in (b"SZD" if int(tid) in held else b"SZ"):
                        return None
                    switches.append((tid, status[status.rindex(b"\nvoluntary") :]))
                    if self._has_unmet_child(pid, tid):
                        return None
        except (OSError, ValueError):
            return None  # a thread ended while we looked
        return switches

    def _has_unmet_child(self, pid: int, tid: str) -> bool:
        """A process that was just forked is at work before its first file call."""
        with suppress(OSError):
            for child in proc_text(f"/proc/{pid}/task/{tid}/children").split():
                if int(child) not in self._members:
                    state = proc_field(proc_text(f"/proc/{int(child)}/status"), b"\nState:")
                    if state[:1] in b"RD":
                        return True
        return False

    def open_paths(self) -> list[str]:
        paths = []
        for pid in self._members:
            with suppress(OSError):
                for fd in os.listdir(f"/proc/{pid}/fd"):
                    with suppress(OSError):
                        paths.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
        return paths

    def kill(self) -> None:
        for pidfd in self._members.values():  # some may have left the process group
            with suppress(OSError):
                signal.pidfd_send_signal(pidfd, signal.SIGKILL)
        super().kill()
        for pid, pidfd in list(self._members.items()):
            select.select([pidfd], [], [], 5)  # until it has ended, it holds its locks
            self._part(pid)
        self._loop.forget(self._channel.fileno())
        self._channel.close()
        if self._listener is not None:
            self._loop.forget(self._listener)
            os.close(self._listener)
            self._listener = None
