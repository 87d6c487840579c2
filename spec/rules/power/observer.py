"""Follows any writer up to a loss of power, and the instances that come after it.

It is mixed into a profile's own observer, which judges as always until the power first fails. That
one knows only the damage that a kill can do, so from then on it is asked no more than
`see_after_a_loss` lets it know.
"""

from abc import abstractmethod
from typing import ClassVar

from tailproof.spec import history
from tailproof.spec.history import Call, Files, PowerLost, Record, Reply, Request, Setting
from tailproof.spec.lines import encode
from tailproof.spec.rules.observer import Observer, Tell
from tailproof.spec.rules.power import moments
from tailproof.spec.rules.power.formats import Format
from tailproof.spec.rules.power.promises import Promises
from tailproof.spec.rules.power.unended import UnendedLines
from tailproof.spec.steps.power import WriteBack

HANDING_IN = ("emit", "end", "command")  # the last two record a daemon's spans
MOST_ADDED_BYTES = 320  # by a writer to a record: a marker, a span's ids, or a logger's wrapping


class PowerObserver(Observer):
    # The profile's own rules that a writer may break in the same way with no loss of power.
    cap_rule: ClassVar[str]
    keeping_rule: ClassVar[str]
    storing_rule: ClassVar[str]

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.format = self.new_format()
        self.promises = Promises(self.format)
        self.bytes_handed_in = 0  # to the newest instance, with all that it may add
        self._durable: str | None = setting.declares.get("durable")
        self._seen: set[int] = set()  # every record that has been in a file
        self._newest_home = ""  # the name under which the last of them first showed
        self._own: set[int] = set()  # those that the newest instance wrote
        self._all_acknowledged = False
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

    @abstractmethod
    def see_before_a_loss(self, record: Record) -> None: ...

    def must_store(self, request: Request) -> int | None:
        """The number of the last record that the request hands in, if nothing excuses its loss."""
        return None

    def may_remove(self, gone: set[int], remaining: set[int], files: Files) -> bool:
        """Whether a new instance that has room for its records may remove these old ones all the same."""
        return False

    def tell_of_growth(self, name: str, size: int) -> None:
        self.tell(moments.LogGrew(name, size, self.cap_in_force(), self.cap_rule))

    def see_after_a_loss(self, record: Record) -> None:
        """Enough for the rules that read no file."""
        match record:
            case history.Stepped():
                Observer.on_stepped(self, record)
            case Request():
                Observer.on_request(self, record)
            case Reply():
                Observer.on_reply(self, record)
            case Call():
                Observer.on_call(self, record)
            case history.Died():
                Observer.on_died(self, record)
            case history.Hung():
                Observer.on_hung(self, record)

    # The history.

    def see(self, record: Record) -> None:
        self.hazard_struck |= isinstance(record, PowerLost)
        config = self.config
        (self.see_after_a_loss if self.hazard_struck else self.see_before_a_loss)(record)
        if self.config != config:
            self._survivors = set()
        match record:
            case Call():
                self._see_call(record)
            case Request():
                self._see_request(record)
            case Reply():
                self._see_reply(record)
            case history.Stepped(step=WriteBack()):
                self.promises.write_back(self.promises.storage.live)
            case history.Placed():
                self.promises.write_back(record.files)
                self._seen |= self.format.held(record.files)
                self._unended_lines, self._survivors = UnendedLines(self.format, {}), set()
            case history.Killed() | history.Died():
                self.promises.note_interruption()
                self._survivors = set()
            case PowerLost():
                self._see_loss(record)
            case history.Rest() if self.hazard_struck and not self.instance_faulted:
                self._see_rest(record.files)

    def _see_request(self, request: Request) -> None:
        if request.op == "open":
            self._own, self._all_acknowledged, self._awaited, self.bytes_handed_in = set(), False, None, 0
            for file in self.promises.storage.live.values():  # ending a line does not write its record
                self._seen.update(self.format.numbers_on(file.data.rpartition(b"\n")[2]))
        elif request.op in HANDING_IN:
            records = request.fields.get("events", [request.fields])
            size = sum(len(encode(record)) + MOST_ADDED_BYTES for record in records)
            self.bytes_handed_in += size
            self._room -= size
            self._all_acknowledged = False
            self._awaited = self.must_store(request) if self.hazard_struck else None

    def _see_reply(self, reply: Reply) -> None:
        acknowledges = reply.op in HANDING_IN if self._durable == "emit" else reply.op == self._durable
        if self.instance_faulted:  # a reply has no way to say that a record is not safe
            self.promises.note_interruption()
        elif acknowledges and reply.ok:
            self.promises.acknowledged |= self._own
            self._all_acknowledged = True
        if not reply.ok:
            self._awaited = None

    def _see_call(self, call: Call) -> None:
        before = self.promises.storage.live
        self.promises.see(call)
        if call.injected:
            self.promises.note_interruption()
            self._survivors = set()
        if call.files is before:
            return
        for glued in self._unended_lines.glued_by(call):
            self._awaited = None  # one cause, one rule
            if not self.instance_faulted:
                self.tell(glued)
        sizes = {file.inode: file.size for file in before.values()}
        for name, file in call.files.items():
            if (old := before.get(name)) is file:
                continue
            if self.format.may_hold(name) and (new := self.format.numbers_in(file.data) - self._seen):
                self._see_new_records(set(new), name)
            grew = file.size > sizes.get(file.inode, old.size if old else 0)
            if grew and self.hazard_struck and self.format.is_log(name):
                self.tell_of_growth(name, file.size)

    def _see_new_records(self, numbers: set[int], name: str) -> None:
        self._seen |= numbers
        self._own |= numbers
        self._newest_home = name
        if self._durable and self._all_acknowledged:
            self.tell(moments.WrittenLate(self._durable, numbers))
        if self._unended_lines.were_left:
            self.tell(moments.WroteBehindDamage())

    def _see_loss(self, lost: PowerLost) -> None:
        promises, owed = self.promises, self.promises.owed()
        if safe := owed & promises.safe:
            self.tell(moments.SafeRecordsSought(promises.loss_among(safe, lost)))
        if self._durable and owed & promises.acknowledged:
            loss = promises.loss_among(owed - safe, lost, reply=f"the reply to {self._durable}")
            self.tell(moments.AcknowledgedRecordsSought(self._durable, loss))
        promises.begin_again(lost.files)
        self.faulted, self._awaited = True, None
        self._unended_lines, self._survivors = (
            UnendedLines(self.format, lost.files),
            owed & self.format.logged(lost.files),
        )
        if self._survivors:
            active = [name for name in lost.files if self.format.takes_records(name, self._newest_home)]
            self._room = self.cap_in_force() - max((lost.files[name].size for name in active), default=0)

    def _see_rest(self, files: Files) -> None:
        if self._survivors and self._room > 0:
            gone = self._survivors - self.format.held(files)
            excused = gone and self.may_remove(gone, self._survivors - gone, files)
            self.tell(moments.SurvivorsSought(set() if excused else gone, self.keeping_rule))
        if self._awaited is not None:
            self.tell(moments.NewRecordSought(self._awaited, self._awaited in self._seen, self.storing_rule))
