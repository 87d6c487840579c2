"""Follows the calls that fail, to know from which event on a mirror has to be off.

A failure of the current file is *pending* at first, since a retry may undo it. If it is still pending
when the process goes quiet, the mirror has had its chance, and must ignore what is emitted from then on.
"""

from enum import StrEnum

from tailproof.spec.history import Call
from tailproof.spec.rules.mirror.files import Gap, Generation, Trail
from tailproof.spec.rules.mirror.terms import CURRENT, Conditions


class Failing(StrEnum):
    OPENING = "opening"
    RENAMING = "renaming"
    WRITING = "writing"


class Outage:
    def __init__(self, conditions: Conditions, trail: Trail) -> None:
        self._conditions, self._trail = conditions, trail
        self.pending: set[Failing] = set()
        self.cause: Failing | None = None  # of its being off
        self.off_from: int | None = None  # the index of the first event that it must ignore
        self.may_go_off = False  # even if it recovered from a failure, it is free to count that as one

    def ignores(self, index: int) -> bool:
        return self.off_from is not None and index >= self.off_from

    def see_write(self, generation: Generation, call: Call) -> None:
        remainder = generation.remainder
        if remainder and remainder[: len(call.data)] != call.data[: len(remainder)]:
            generation.abandon_line()
        elif remainder and call.stored:
            generation.remainder = remainder[call.stored :]
            if not generation.remainder:
                self._write_completed()
        if call.injected:
            generation.failed = True
            generation.shortened |= call.short
            generation.remainder = max(call.data[call.stored :], generation.remainder, key=len)
            if call.name == CURRENT:
                generation.failed_as_current = self.may_go_off = True
                self.pending.add(Failing.WRITING)
            elif not generation.failed_as_current:
                self._conditions.old_file_failed = True

    def _write_completed(self) -> None:
        self.pending.discard(Failing.WRITING)
        if self.cause is Failing.WRITING:
            self.off_from = self.cause = None

    def see_other_call(self, generation: Generation | None, call: Call) -> None:
        starts_a_file = call.kind == "rename" or call.creates
        if call.injected:
            for each in {generation or self._trail.current, self._trail.current}:
                each.failed = True
                each.unjudged.append(Gap(may_be_off=True))
            if starts_a_file and call.name == CURRENT:
                self.pending.add(Failing.RENAMING if call.kind == "rename" else Failing.OPENING)
        elif starts_a_file and not call.errno:
            self.pending.clear()

    def go_quiet(self, emitted: int, *, rotation_was_due: bool) -> None:
        if self.pending == {Failing.WRITING} and rotation_was_due:  # to the mirror, that file was the old one
            self.pending.clear()
        elif not self.cause:
            self.off_from, self.cause = emitted, min(self.pending)
