"""Starts a target under the seccomp filter, follows its threads, and handles the system calls they stop at.

A call that would change one of the user's files is refused. One that concerns the scratch directory is
decoded and handed to the gate. Output on stdout and stderr is intercepted. One about time goes to
the timekeeper. Any other call is resumed.
"""

import errno
import os
import signal
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tailproof.faults.child import Child, Unavailable
from tailproof.faults.gate import Gate
from tailproof.faults.loop import Loop
from tailproof.faults.protection import PROTECTION, refusal
from tailproof.faults.seccomp import syscalls
from tailproof.faults.seccomp.affinity import SHARED_CORE
from tailproof.faults.seccomp.changed_files import CHANGED_FILES, protected_file
from tailproof.faults.seccomp.decoding import READ_ONLY_CALLS, Decoder, read_iovecs
from tailproof.faults.seccomp.file_times import STAT_CALLS, asks_about_an_old_file, correct_answer
from tailproof.faults.seccomp.stopped_calls import NotInScratch, StoppedCall
from tailproof.faults.seccomp.thread import Thread, seize, status_number
from tailproof.faults.seccomp.timekeeper import Timekeeper
from tailproof.faults.seccomp.tracer import AT_RESULT, TRACER
from tailproof.spec.errors import NoVerdict

MAX_OUTPUT_BYTES = 2**24  # of one write to stdout or stderr; more than a reply may have
_OUTPUT_CALLS = ("write", "writev")

# The ptrace events that a thread can stop for.
_NEW_THREAD = (1, 2, 3)  # fork, vfork, clone
_EXEC, _FILTER, _GROUP_STOP = 4, 7, 128


class SeccompChild(Child):
    decoder = Decoder

    def __init__(self, command: Sequence[str], loop: Loop) -> None:
        architecture = syscalls.native(locks=hasattr(self.decoder, "flock"), clock=loop.clock.is_installed)
        assert architecture, "`probe` has found this machine supported"
        self._architecture, self._loop = architecture, loop
        self._names = {number: name for name, number in architecture.numbers.items()}
        self._threads: dict[int, Thread] = {}
        self._timekeeper = Timekeeper(self._threads, self._names, loop) if loop.clock.is_installed else None
        self._killed = False
        self._is_starting = True  # it has not been part of a scenario yet
        launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
        SHARED_CORE.restore()  # or the new process would inherit the pinning
        zone = {"TZ": loop.clock.zone} if self._timekeeper else {}
        self._start([*launcher, architecture.filter().hex(), *command], environment=os.environ | zone)
        self._stdout_pipe, self._stderr_pipe = self._pipe_name(self.stdout), self._pipe_name(self.stderr)
        self._trace()

    @staticmethod
    def _pipe_name(fd: int) -> str:
        return f"pipe:[{os.fstat(fd).st_ino}]"

    def _trace(self) -> None:
        try:
            TRACER.join(self._loop)
        except ValueError:
            super().kill()
            raise Unavailable("it must run in Python's main thread") from None
        try:
            seize(self.process.pid)
        except OSError as error:
            self.kill()
            raise Unavailable(f"it needs ptrace, which is refused here ({error.strerror})") from None
        self._add(self.process.pid, self.process.pid)
        os.write(self.stdin, b"\n")  # the launcher waits for this byte

    # Following the target's threads.

    def adopt(self, tid: int) -> None:
        with suppress(OSError):
            if tid not in self._threads and status_number(tid, b"TracerPid"):  # it may have ended already
                self._add(tid, pid := status_number(tid, b"Tgid"))
                if self._timekeeper and tid == pid:
                    self._timekeeper.add_process(self._threads[tid])

    def _add(self, tid: int, pid: int) -> None:
        if SHARED_CORE.pinned_tid in self._threads:
            SHARED_CORE.restore_with_child(tid)
        self._threads[tid], TRACER.owners[tid] = Thread(tid, pid, self._architecture), self

    def _remove(self, tid: int) -> None:
        if thread := self._threads.pop(tid, None):
            thread.close_proc_files()
            del TRACER.owners[tid]
            if self._timekeeper:
                self._timekeeper.remove(thread)
        if tid == SHARED_CORE.pinned_tid:
            SHARED_CORE.forget_pinned_thread()

    def share_core(self) -> None:
        if len(self._threads) == 1:
            SHARED_CORE.share_with(*self._threads)

    def attach(self, gate: Gate | None) -> None:
        super().attach(gate)
        if gate:
            self._is_starting = False
        else:
            SHARED_CORE.restore()
        self._follow_clock_if(in_scenario=bool(gate))

    def serve(self, tid: int, status: int) -> None:
        if not os.WIFSTOPPED(status):
            self._remove(tid)
            if tid == self.process.pid:
                self.process.returncode = os.waitstatus_to_exitcode(status)
            return
        thread, event, stop_signal = self._threads[tid], status >> 16, os.WSTOPSIG(status)
        thread.stopped, thread.suspended = True, False
        if self._timekeeper:
            with suppress(OSError):
                self._timekeeper.note_stop(
                    thread, for_interrupt=event == _GROUP_STOP and stop_signal == signal.SIGTRAP
                )
        if event == _FILTER:
            if not self._killed:
                self._serve_call(thread)
        elif status >> 8 == AT_RESULT:
            at_result, thread.at_result = thread.at_result, None
            with suppress(OSError):
                if at_result:
                    at_result(thread.read_result())
            thread.resume()
        elif event == _GROUP_STOP and stop_signal != signal.SIGTRAP:
            thread.stay_suspended()
        elif event:
            self._follow(thread, event)
            thread.resume()
        else:
            if self._timekeeper:
                with suppress(OSError):
                    self._timekeeper.note_signal(thread, stop_signal)
            thread.resume(stop_signal)  # deliver the signal that it stopped for

    def _follow(self, thread: Thread, event: int) -> None:
        with suppress(ProcessLookupError):
            if event in _NEW_THREAD and not self._killed:
                self.adopt(thread.read_event())
            elif event == _EXEC:
                thread.close_proc_files()
                if (former := thread.read_event()) != thread.tid:  # it now has the main thread's id
                    self._remove(former)
                thread.at_result = None  # of the call that the former main thread was in
                self._install_clock(thread)

    # The virtual clock. A target follows it while it is part of a scenario.

    def _install_clock(self, thread: Thread) -> None:
        if self._timekeeper:
            with suppress(OSError):  # it has been killed; `probe` has found out any other cause
                self._timekeeper.after_exec(thread)

    def _follow_clock_if(self, *, in_scenario: bool) -> None:
        followers = self._loop.clock.followers
        if self in followers:
            followers.remove(self)
        if self._timekeeper and in_scenario:
            followers.append(self)
            self.follow_clock()

    def next_timer(self, least_tick: float) -> float | None:
        assert self._timekeeper
        return self._timekeeper.next_timer(least_tick, self.gate.changes if self.gate else 0)

    def rejoin_clock(self) -> None:
        self._follow_clock_if(in_scenario=True)

    def follow_clock(self) -> None:
        assert self._timekeeper
        self._timekeeper.follow_clock()

    # Handling their system calls.

    def _serve_call(self, thread: Thread) -> None:
        gate = self.gate
        try:
            number = thread.read_call()
            if number is None:
                raise NoVerdict("the target is built for another architecture; try --injector portable")
            name = self._names.get(number, "")  # a filter of the target's own may stop other calls
            if name in CHANGED_FILES:
                if path := protected_file(thread, name, gate.disk if gate else None):
                    self._refuse_change(thread, path)
                    return
            elif name in _OUTPUT_CALLS and thread.arguments[0] in (1, 2) and self._intercept(thread, name):
                return
            elif self._timekeeper and name in syscalls.TIME_CALLS:
                self._timekeeper.serve_call(thread, name)
            elif gate and name in STAT_CALLS:
                if asks_about_an_old_file(thread, name, gate.disk):
                    thread.resume()
                    return
                if self._timekeeper:
                    correct_answer(thread, name, gate.disk, self._loop.clock.wall_offset)
            decoder = getattr(self.decoder, name, None)
            if not (gate and decoder) or (name in READ_ONLY_CALLS and gate.overlooks(READ_ONLY_CALLS[name])):
                thread.resume()
                return
            thread.is_alone = len(self._threads) == 1
            decode = partial(self._decode, thread, decoder)
            attempt = decode()
        except PermissionError as error:
            self._check_access(thread, error)
            thread.resume()
        except (NotInScratch, OSError, OverflowError):
            thread.resume()
        else:
            attempt.decode_again = decode
            gate.enter(attempt)

    def _refuse_change(self, thread: Thread, path: str) -> None:
        """Fail a call that would change a protected file.

        Once scenarios have begun, the failure would be a fault that no step asked for, so the check ends.
        """
        thread.skip_call(-errno.EACCES)
        if not self._is_starting:
            raise NoVerdict(refusal(path))
        PROTECTION.note_refusal(path)
        thread.resume()

    def _decode(self, thread: Thread, decoder: Callable[..., StoppedCall]) -> StoppedCall:
        assert self.gate
        attempt = decoder(self.decoder(thread, self.gate), *thread.arguments)
        attempt.call.actor = self.actor
        return attempt

    def _check_access(self, thread: Thread, error: PermissionError) -> None:
        """Raise NoVerdict if the permission error means that we cannot inspect the target at all.

        Otherwise it was about a file, which the target cannot reach either.
        """
        try:
            os.readlink(f"/proc/{thread.tid}/cwd")
            thread.memory(1, 0)
        except PermissionError:
            if thread.state() != b"Z":
                raise NoVerdict(
                    f"cannot inspect the target ({error.strerror}); try --injector portable"
                ) from None
        except OSError:
            pass  # it has just been killed

    def _intercept(self, thread: Thread, call: str) -> bool:
        """Intercept a write to our stdout or stderr pipe, so that it is recorded in order with the file
        calls.

        Returns False if the descriptor leads elsewhere. A thread that writes a reply is resumed only at the
        loop's next iteration, when the next request may have been sent. Then neither side has to sleep on a
        pipe, and be woken slowly on an idle core.
        """
        fd, address, length = thread.arguments[:3]
        pipe = thread.descriptor(fd)[3]
        if pipe not in (self._stdout_pipe, self._stderr_pipe):
            return False
        if call == "writev":
            data = b"".join(read_iovecs(thread, address, length))
        else:
            data = thread.memory(address, min(length % 2**64, MAX_OUTPUT_BYTES))
        if not data:
            return False
        thread.skip_call(len(data))
        if pipe == self._stderr_pipe:
            self.on_stderr(data)
            thread.resume()
            return True
        self._loop.postponed.append(thread.resume)
        self.on_stdout(data)
        return True

    def resume_all(self) -> None:
        for thread in self._threads.values():
            thread.resume()

    # The target's state.

    def exit_status(self) -> int | None:
        return self.process.returncode  # never `poll`, which would take a stop away from the tracer

    def is_quiet(self) -> bool:
        """Whether every thread is asleep or held, and none has run, and woken another, while we checked."""
        waiting = self.gate.waiting() if self.gate else []
        held = [attempt.thread for attempt in waiting if isinstance(attempt, StoppedCall)]
        try:
            before = self._cpu_times()
            for thread in self._threads.values():
                if thread in held or thread.suspended:
                    continue
                if (state := thread.state()) != b"S" and not (state == b"Z" and self._leads_others(thread)):
                    return False
            return before == self._cpu_times()
        except (OSError, ValueError):
            return False  # a thread has just ended

    def _leads_others(self, leader: Thread) -> bool:
        """A process's main thread is a zombie from its own end until that of the other threads."""
        return any(thread.pid == leader.tid != thread.tid for thread in self._threads.values())

    def pids(self) -> set[int]:
        return {thread.pid for thread in self._threads.values()}

    def _cpu_times(self) -> list[int]:
        """Each process's CPU time. The clock id is that of `clock_getcpuclockid`, which Python lacks."""
        if len(self._threads) == 1:
            return []  # a single thread has no other to wake
        return [time.clock_gettime_ns(~pid << 3 | 2) for pid in self.pids()]

    def open_paths(self) -> list[str]:
        paths = []
        for pid in self.pids():
            with suppress(OSError):
                for fd in os.listdir(f"/proc/{pid}/fd"):
                    with suppress(OSError):
                        paths.append(os.readlink(f"/proc/{pid}/fd/{fd}"))
        return paths

    def kill(self) -> None:
        self._killed = True
        self._follow_clock_if(in_scenario=False)
        SHARED_CORE.restore()
        for pid in self.pids():  # some may have left the process group
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        TRACER.serve_until_gone(self)
        super().kill()
        TRACER.leave(self._loop)
