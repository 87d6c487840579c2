"""Follows any writer up to a loss of power, and the instances that come after it.

The profile's own observer judges as always until the power first fails. It knows only the damage that
a kill can do, so from then on it gets no more than `pass_on_after_a_loss` shows it.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import ClassVar

from tailproof.hazards.power.rules import moments
from tailproof.hazards.power.rules.checkers import checkers
from tailproof.hazards.power.rules.formats import Format
from tailproof.hazards.power.rules.promises import Promises
from tailproof.hazards.power.rules.unended import UnendedLines
from tailproof.spec.history import (
    Call,
    Died,
    Files,
    Killed,
    Placed,
    PowerLost,
    Record,
    Reply,
    Request,
    Rest,
    Stepped,
)
from tailproof.spec.lines import encode
from tailproof.spec.rules.hazard import HazardObserver, ObserverT
from tailproof.spec.steps.power import WriteBack

HANDING_IN = ("emit", "end", "command")  # the last two record a daemon's spans
MOST_ADDED_BYTES = 320  # by a writer to a record: a marker, a span's ids, or a logger's wrapping


class PowerObserver(HazardObserver[ObserverT], ABC):
    hazard = "power"
    needs_looks = False
    checkers = checkers
    renamed: ClassVar[dict[str, str]] = {
        "common.no-throw": "power.no-throw",
        "common.no-hang": "power.no-throw",
        "rotating.cap": "power.cap",
        "rotating.recovers": "power.recovers",
    }
    # The profile's own rules that a writer may break in the same way with no loss of power.
    cap_rule: ClassVar[str]
    keeping_rule: ClassVar[str]
    storing_rule: ClassVar[str]

    def begin(self) -> None:
        self.format = self.new_format()
        self.promises = Promises(self.format)
        self.bytes_handed_in = 0  # to the newest instance, with all that it may add
        self._durable: str | None = self.observer.setting.declares.get("durable")
        self._seen: set[int] = set()  # every record that has been in a file
        self._newest_home = ""  # the name under which the last of them first showed
        self._own: defaultdict[int, set[int]] = defaultdict(set)  # by writer: those that its instance wrote
        self._all_acknowledged: set[int] = set()  # writers that have acknowledged all they were handed
        self._only_syncs_failed = True  # in the newest instance
        self._acknowledged_after_failed_sync: set[int] = set()  # by it
        # Since the last loss of power:
        self._unended_lines = UnendedLines(self.format, {})
        self._survivors: set[int] = set()  # owed records that the new instance has no reason to remove
        self._room = 0  # bytes that it can be handed before it has one
        self._awaited: int | None = None

    # What a profile adds.

    @abstractmethod
    def new_format(self) -> Format: ...

    @abstractmethod
    def cap_in_force(self) -> int: ...

    def must_store(self, request: Request) -> int | None:
        """The number of the last record that the request hands in, if nothing excuses its loss."""
        return None

    def may_remove(self, gone: set[int], remaining: set[int], files: Files) -> bool:
        """Whether a new instance that has room for its records may remove these old ones all the same."""
        return False

    def reported_nothing(self) -> bool:
        """Whether the instance has a channel for its failures, and is known to have told of none."""
        return False

    def tell_of_growth(self, name: str, size: int) -> None:
        self.tell(moments.LogGrew(name, size, self.cap_in_force(), self.cap_rule))

    def pass_on_after_a_loss(self, record: Record) -> None:
        self.observer.see_without_files(record)

    # The history.

    def see(self, record: Record) -> None:
        if isinstance(record, PowerLost):
            self.strike()
            if self.reported_nothing():  # asked before the profile's observer ends the instance
                self.promises.acknowledged |= self._acknowledged_after_failed_sync
        config = self.observer.config
        (self.pass_on_after_a_loss if self.has_struck else self.forward)(record)
        if self.observer.config != config:
            self._survivors = set()
        super().see(record)

    def otherwise(self, record: Record) -> None:
        """`see` has passed it on already."""

    def on_stepped(self, record: Stepped) -> None:
        if isinstance(record.step, WriteBack):
            self.promises.write_back(self.promises.storage.live)

    def on_placed(self, placed: Placed) -> None:
        self.promises.write_back(placed.files)
        self._seen |= self.format.held(placed.files)
        self._unended_lines, self._survivors = UnendedLines(self.format, {}), set()

    def on_killed(self, record: Killed | Died) -> None:
        self.promises.note_interruption()
        self._survivors, self._awaited = set(), None

    on_died = on_killed

    def on_request(self, request: Request) -> None:
        if request.op == "open":
            self._own[request.actor], self._awaited, self.bytes_handed_in = set(), None, 0
            self._all_acknowledged.discard(request.actor)
            self._only_syncs_failed, self._acknowledged_after_failed_sync = True, set()
            for file in self.promises.storage.live.values():  # ending a line does not write its record
                self._seen.update(self.format.numbers_on(file.data.rpartition(b"\n")[2]))
        elif request.op in HANDING_IN:
            records = request.fields.get("events", [request.fields])
            size = sum(len(encode(record)) + MOST_ADDED_BYTES for record in records)
            self.bytes_handed_in += size
            self._room -= size
            self._all_acknowledged.discard(request.actor)
            self._awaited = self.must_store(request) if self.has_struck else None

    def on_reply(self, reply: Reply) -> None:
        acknowledges = reply.op in HANDING_IN if self._durable == "emit" else reply.op == self._durable
        if self.observer.instance_faulted:  # a reply has no way to say that a record is not safe
            self.promises.note_interruption()
            if acknowledges and reply.ok and self._only_syncs_failed:
                self._acknowledged_after_failed_sync |= self._own[reply.actor]
        elif acknowledges and reply.ok:
            self.promises.acknowledged |= self._own[reply.actor]
            self._all_acknowledged.add(reply.actor)
        if not reply.ok:
            self._awaited = None

    def on_call(self, call: Call) -> None:
        before = self.promises.storage.live
        self.promises.see(call)
        if call.injected:
            self._survivors = set()
            if call.kind != "fsync":  # a writer that ignores a failed sync goes on to rely on its copy
                self.promises.note_interruption()
                self._only_syncs_failed = False
        if call.files is before:
            return
        for glued in self._unended_lines.glued_by(call):
            self._awaited = None  # one cause, one rule
            if not self.observer.instance_faulted:
                self.tell(glued)
        sizes = {file.inode: file.size for file in before.values()}
        for name, file in call.files.items():
            if (old := before.get(name)) is file:
                continue
            if self.format.may_hold(name) and (new := self.format.numbers_in(file.data) - self._seen):
                self._see_new_records(set(new), name, call.actor)
            grew = file.size > sizes.get(file.inode, old.size if old else 0)
            if grew and self.has_struck and self.format.is_log(name):
                self.tell_of_growth(name, file.size)

    def _see_new_records(self, numbers: set[int], name: str, writer: int) -> None:
        if self.observer.instance_faulted:  # it has moved on from any copy that it could not sync
            self.promises.note_interruption()
        self._seen |= numbers
        self._own[writer] |= numbers
        self._newest_home = name
        if self._durable and writer in self._all_acknowledged:
            self.tell(moments.WrittenLate(self._durable, numbers))
        if self._unended_lines.were_left:
            self.tell(moments.WroteBehindDamage())

    def on_power_lost(self, lost: PowerLost) -> None:
        promises, owed = self.promises, self.promises.owed()
        if safe := owed & promises.safe:
            self.tell(moments.SafeRecordsSought(promises.loss_among(safe, lost)))
        if self._durable and owed & promises.acknowledged:
            loss = promises.loss_among(owed - safe, lost, reply=f"the reply to {self._durable}")
            self.tell(moments.AcknowledgedRecordsSought(self._durable, loss))
        promises.begin_again(lost.files)
        self.observer.faulted, self._awaited, self._acknowledged_after_failed_sync = True, None, set()
        self._unended_lines, self._survivors = (
            UnendedLines(self.format, lost.files),
            owed & self.format.logged(lost.files),
        )
        if self._survivors:
            active = [name for name in lost.files if self.format.takes_records(name, self._newest_home)]
            self._room = self.cap_in_force() - max((lost.files[name].size for name in active), default=0)

    def on_rest(self, rest: Rest) -> None:
        if not self.has_struck or self.observer.instance_faulted:
            return
        files = rest.files
        if self._survivors and self._room > 0:
            gone = self._survivors - self.format.held(files)
            excused = gone and self.may_remove(gone, self._survivors - gone, files)
            self.tell(moments.SurvivorsSought(set() if excused else gone, self.keeping_rule))
        if self._awaited is not None:
            self.tell(moments.NewRecordSought(self._awaited, self._awaited in self._seen, self.storing_rule))
