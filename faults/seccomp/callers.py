"""Tells which thread of a target makes each file call, for the hazard `threads`.

Each thread that serves the checker's requests writes its own replies, and the supervisor sees which of the
kernel's threads writes to stdout. That is how it learns their numbers.
"""

from collections.abc import Callable, Sequence

from tailproof.faults.disk import Disk
from tailproof.faults.gate import Gate, Recorder, RoleOf
from tailproof.faults.loop import Loop
from tailproof.faults.seccomp.stopped_calls import StoppedCall
from tailproof.faults.seccomp.supervisor import SeccompChild
from tailproof.faults.seccomp.thread import Thread
from tailproof.faults.thread_turns import ThreadGate


class ThreadedChild(SeccompChild):
    def __init__(self, command: Sequence[str], loop: Loop) -> None:
        self.numbers: dict[int, int] = {}  # of the threads that have replied, by the kernel's id
        self._writing: int | None = None  # the id of the thread whose output is being handled
        super().__init__(command, loop)

    @staticmethod
    def new_gate(disk: Disk, role_of: RoleOf, record: Recorder) -> Gate:
        return ThreadGate(disk, role_of, record)

    def note_reply_of(self, number: int) -> bool:
        """False unless the reply that is being handled came from a thread that serves this number alone."""
        # The main thread is 0. A runtime such as Go's may put the kernel's thread behind it to another use.
        if self._writing is None or self.numbers.get(self._writing, 0) not in (0, number):
            return False
        self.numbers[self._writing] = number
        return True

    def _intercept(self, thread: Thread, call: str) -> bool:
        self._writing = thread.tid
        try:
            return super()._intercept(thread, call)
        finally:
            self._writing = None

    def _decode(self, thread: Thread, decoder: Callable[..., StoppedCall]) -> StoppedCall:
        assert isinstance(self.gate, ThreadGate)
        attempt, number = super()._decode(thread, decoder), self.numbers.get(thread.tid)
        attempt.call.actor = self.gate.background_number(thread.tid) if number is None else number
        return attempt
