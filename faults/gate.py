"""The fault model: decides the fate of each file call, and records it.

An injector brings each call as an `Attempt`, whose thread waits. The gate counts it against every
armed step. Then it holds the call, fails it, or has it performed in full or in part; records it with
the files as they are afterwards; and lets the thread go on. The gate cannot kill: it sets
`kill_due`, admits nothing more, and leaves the rest to the target.
"""

import errno as errnos
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal

from tailproof.faults.disk import Disk
from tailproof.spec.history import Call, CallKind, Healed, Held, Record, Role
from tailproof.spec.steps.common import DEFAULT_ERRNO, Effect, Fault, Hold, Release

# None for a file that is never faulted. The argument is None for a file that has lost its name.
# A name has one role for a whole scenario.
RoleOf = Callable[[str | None], Role | None]
Recorder = Callable[[Record], None]

# Later short writes store at least half: a megabyte at a byte a call takes minutes, like a hang.
MOST_TINY_WRITES = 2_000

# What a rotation does to a temporary file or a symlink. Opening and reading are left out, as that is
# what writers do to their lock files and settings.
_CHANGING_CALLS = ("write", "fsync", "rename", "link", "unlink", "truncate", "chmod", "mkdir")


class Attempt(ABC):
    """A file call that waits for its fate."""

    call: Call
    blocks = False  # it asks for a lock, and comes again if that is refused

    @abstractmethod
    def perform(self, length: int) -> None:
        """Carry it out, set the call's result and update the disk. A write stores `length` bytes."""

    @abstractmethod
    def answer(self) -> None:
        """Let the caller go on, with the call's result."""

    def refreshed(self) -> "Attempt":
        """After it has waited: the same call, about the file that its name or descriptor means now."""
        return self


@dataclass
class _Armed:
    """A `fault` or `hold` step, counting the calls that match it. The gate drops it once it is spent."""

    step: Fault | Hold
    seen: int = 0
    has_spread: bool = False  # it now fails every call
    names: Collection[str] | None = None  # the only files that it applies to

    def fires(self, call: Call, roles: frozenset[Role]) -> bool:
        step = self.step
        if self.has_spread:
            return True
        kind = "write" if isinstance(step, Fault) and step.effect == "short" else step.call
        if kind not in (None, call.kind) or (step.file and step.file not in roles):
            return False
        if self.names is not None and call.name not in self.names:
            return False
        self.seen += 1
        self.has_spread = self.seen == step.nth and isinstance(step, Fault) and step.spreads
        return self.seen >= step.nth

    @property
    def is_spent(self) -> bool:
        return self.seen >= self.step.nth and not (self.step.lasting or self.has_spread)


@dataclass
class _Interlude:
    """Something that the harness does to the files while a call waits, counting the calls until then."""

    kind: CallKind
    calls_left: int
    action: Callable[[], None]


def _roles_of(role_of: RoleOf, name: str | None) -> frozenset[Role]:
    if name == ".":
        return frozenset({"dir"})
    role = None if name and name.startswith("../") else role_of(name)
    return frozenset({role} if role else ())


class Gate:
    def __init__(self, disk: Disk, role_of: RoleOf, record: Recorder) -> None:
        self.disk = disk
        self.role_of = role_of
        self.record = record
        self.held: list[Attempt] = []
        self.records_looks = True  # also those calls of `stat` and `read` that no step waits for
        self.fails_writes_unrecorded = False  # a lasting fault has begun, and the history leaves out calls
        # Whether a change to this file, which has no role, counts as one to `other`.
        self.faults_other_file: Callable[[str], bool] = lambda name: False
        self.delaying = False  # calls that open or look at a file wait in `delayed`
        self.delayed: list[Attempt] = []
        self.fired = 0  # failures, short writes, holds and kills that really happened
        self.fired_steps: list[Fault | Hold] = []  # the steps that caused them
        self.changes = 0  # calls that changed something, and other progress
        self.kill_due = False  # the target must now kill the process
        self._faults: list[_Armed] = []
        self._holds: list[_Armed] = []
        self.interludes: list[_Interlude] = []
        self._bytes_written = 0
        self._short_writes = 0
        self._read_only = False
        self._roles_of = cache(partial(_roles_of, role_of))
        self._full: dict[int | None, Fault] = {}  # by inode: the short write whose errors follow

    # What the steps of a scenario do.

    def arm(self, step: Fault | Hold) -> None:
        (self._holds if isinstance(step, Hold) else self._faults).append(_Armed(step))

    def arm_for(self, names: Collection[str], step: Fault) -> None:
        """Arm a fault for the files with these names alone."""
        self._faults.append(_Armed(step, names=names))

    def before_call(self, kind: CallKind, nth: int, action: Callable[[], None]) -> None:
        """Run `action` when the nth such call from now has come, and before it is carried out."""
        self.interludes.append(_Interlude(kind, nth, action))

    def make_read_only(self) -> None:
        self._read_only = True

    def heal(self) -> None:
        self._faults, self._full, self._read_only = [], {}, False
        self.record(Healed())

    def end_step(self) -> None:
        if self._full:
            self._full = {inode: step for inode, step in self._full.items() if step.lasting}

    def release(self, step: Release | None = None) -> None:
        """End the held calls on the step's file. Without a file: end all of them, and hold no more."""
        step = step or Release()
        if not step.file:
            self._holds = []
        for attempt in list(self.held):
            call = attempt.call
            if call.kind == "write":  # its file may have been renamed meanwhile
                call.name = self.disk.name_of(call.inode)
            if self.kill_due or (step.file and step.file not in self.faultable_roles(call)):
                continue
            self.held.remove(attempt)
            attempt = attempt.refreshed()
            if step.is_fault:
                effect: Effect = "fail" if step.keep is None else "short"
                self._decide(attempt, Fault(effect=effect, errno=step.errno, keep=step.keep))
            else:
                self._decide(attempt, self._fault_for(call))

    def process_gone(self, actor: int) -> None:
        self.held, self.delayed, self._holds, self.kill_due = [], [], [], False

    def admit_delayed(self) -> None:
        while self.delayed:
            self._admit(self.delayed.pop(0).refreshed())

    def waiting(self) -> list[Attempt]:
        return self.held + self.delayed

    def has_parked(self, actor: int) -> bool:
        """Whether a call of this writer waits for its next turn. Only a `TurnGate` has turns."""
        return False

    def turn_is_over(self) -> bool:
        return False

    def bytes_written(self) -> int:
        return self._bytes_written

    # What an injector does.

    def overlooks(self, kind: Literal["stat", "read"]) -> bool:
        """Whether such a call may go ahead without entering, which saves finding out its file."""
        if self.records_looks or self.delaying or self.kill_due or self.interludes:
            return False
        armed = self._faults + self._holds
        return not (armed and any(each.has_spread or each.step.call in (None, kind) for each in armed))

    def ignores_data(self, write: Call) -> bool:
        """Whether its bytes need not be read. A writer may offer its whole backlog again with each record."""
        return self.fails_writes_unrecorded and bool(self.faultable_roles(write))

    def enter(self, attempt: Attempt) -> None:
        if self.delaying and attempt.call.kind in ("open", "stat", "read"):
            self.delayed.append(attempt)
        else:
            self._admit(attempt)

    def _admit(self, attempt: Attempt) -> None:
        if self.kill_due:
            return  # its thread waits for the end
        if self.interludes and self._run_interludes(attempt.call):
            attempt = attempt.refreshed()
        call = attempt.call
        if self._holds and self._firing(self._holds, call):
            self.fired += 1
            self.held.append(attempt)
            call.files = self.disk.files
            self.record(Held(call))
        else:
            self._decide(attempt, self._fault_for(call))

    def _run_interludes(self, call: Call) -> bool:
        """Run those that have waited for this call. False if none has."""
        for each in self.interludes:
            each.calls_left -= each.kind == call.kind
        due = [each for each in self.interludes if not each.calls_left]
        self.interludes = [each for each in self.interludes if each.calls_left]
        for each in due:
            each.action()
        return bool(due)

    def roles(self, call: Call) -> frozenset[Role]:
        """A rename has the roles of both its names. Empty for a file that is never faulted."""
        roles = self._roles_of(call.name)
        return roles | self._roles_of(call.target) if call.target else roles

    def faultable_roles(self, call: Call) -> frozenset[Role]:
        """Empty for a call that no step can name."""
        if (roles := self.roles(call)) or not call.name or not self.faults_other_file(call.name):
            return roles
        file = self.disk.files.get(call.name)
        lists_a_folder = call.kind == "read" and file and file.kind == "dir"
        is_other = (call.kind in _CHANGING_CALLS or lists_a_folder) and not call.name.startswith("../")
        return frozenset({"other"} if is_other else ())

    def is_only_a_kill_point(self, call: Call) -> bool:
        """Whether it is a call that is never failed, on a file beside the log, at which a kill may come."""
        inside = call.name is not None and not call.name.startswith("../")
        return inside and self.faults_other_file(call.name or "") and not self.faultable_roles(call)

    def _firing(self, armed: list[_Armed], call: Call) -> Fault | Hold | None:
        if roles := self.faultable_roles(call):
            firing = [each.step for each in armed if each.fires(call, roles)]  # each one keeps count
        elif self.is_only_a_kill_point(call):
            kills = [each for each in armed if each.step.ends_process and each.step.file]
            firing = [each.step for each in kills if each.fires(call, frozenset({"other"}))]
        else:
            return None
        if not firing:
            return None
        armed[:] = [each for each in armed if not each.is_spent]
        if not any(step is firing[0] for step in self.fired_steps):
            self.fired_steps.append(firing[0])
        return firing[0]

    def _fault_for(self, call: Call) -> Fault | None:
        fault = self._firing(self._faults, call) if self._faults else None
        assert not isinstance(fault, Hold)
        if call.kind == "write" and call.inode in self._full and not (fault and fault.ends_process):
            return Fault(errno=self._full[call.inode].errno)
        if not fault and self._read_only and self._changes_directory(call) and self.roles(call):
            return Fault(errno="EACCES")
        return fault

    def _changes_directory(self, call: Call) -> bool:
        if call.kind in ("rename", "unlink", "link"):
            return call.inode is not None
        if call.name == ".":
            return call.creates or (call.kind == "mkdir" and not self.disk.os.path.isdir(self.disk.dir))
        return (call.creates or call.kind == "mkdir") and call.inode is None

    def _decide(self, attempt: Attempt, fault: Fault | None) -> None:
        call = attempt.call
        effect = None if fault is None else fault.effect
        if fault is not None:
            self.fired += 1
            if effect == "kill-before":
                self.kill_due = True
                return
            call.injected = effect != "kill-after"

        if fault is None or effect == "kill-after":
            self._perform(attempt, len(call.data))
        elif effect == "short" and len(call.data) > 1:
            self._perform(attempt, self._shortened(len(call.data), fault.keep))
            if fault.errno:
                self._full[call.inode] = fault
        else:
            call.errno = getattr(errnos, fault.errno or DEFAULT_ERRNO)

        call.files = self.disk.files
        self.record(call)
        self.kill_due |= effect == "kill-after"  # a run may have set it too, on seeing the call
        if not self.kill_due:
            attempt.answer()

    def _shortened(self, length: int, keep: int | None) -> int:
        self._short_writes += 1
        if keep is None:
            return length // 2
        least = length // 2 if self._short_writes > MOST_TINY_WRITES else 1
        return max(least, min(keep, length - 1) if keep > 0 else length + keep)

    def note_progress(self) -> None:
        """For progress that changes no file. It too shows that a writer neither hangs nor idles."""
        self.changes += 1

    def _perform(self, attempt: Attempt, length: int) -> None:
        attempt.perform(length)
        self._bytes_written += attempt.call.stored
        if attempt.call.kind in ("rename", "link", "chmod") and not attempt.call.errno:
            self.disk.note_change(attempt.call.inode)
        if attempt.call.stored or (attempt.call.kind in ("rename", "truncate") and not attempt.call.errno):
            self.changes += 1
