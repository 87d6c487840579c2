"""Follows the history of a mirror, and tells of the moments that its rules speak of.

What a single request, call or line can show is told at once. Whether an event was dropped, and which
markers had to follow, shows only afterwards, so that is told at each rest. The parts:

- `files.py` follows the files through renames, and `reader.py` identifies their new lines;
- `outage.py` knows when a failure has turned the mirror off;
- `backlog.py` works out what was queued;
- `account.py` lays the lines beside the events emitted, at each rest.
"""

from tailproof.spec import history
from tailproof.spec.history import Call, Files, Json, Reply, Request, Rest, Setting
from tailproof.spec.lines import encode, parse
from tailproof.spec.rules.mirror.account import Account
from tailproof.spec.rules.mirror.backlog import Backlog
from tailproof.spec.rules.mirror.files import Event, Gap
from tailproof.spec.rules.mirror.instance import Instance, Stage
from tailproof.spec.rules.mirror.moments import (
    EmittedDuringHold,
    EmittedWhileOff,
    FileRested,
    Flushed,
    Rested,
)
from tailproof.spec.rules.mirror.reader import Reader
from tailproof.spec.rules.observer import Observer, Tell


class MirrorObserver(Observer):
    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self._events: list[Event] = []
        self._files: Files = {}
        self._begin_instance()
        self._instance.stage = Stage.GONE

    def _begin_instance(self) -> None:
        self._instance = Instance(self.config, self._files, self._events)
        self._trail = self._instance.trail
        self._account = Account(self, self._instance)
        self._backlog = Backlog(self._instance.conditions, self.tell)
        self._reader = Reader(self, self._instance, self._account, self._backlog)
        self._held: list[Call] = []

    # Requests.

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        if request.op == "open":
            self._begin_instance()
            if self.instance_faulted:
                self._trail.current.unjudged.append(Gap(may_be_off=True))
        for value in request.fields.get("events", ()):
            self._events.append(Event(len(self._events), value, len(encode(value)), self._instance.closed))

    def on_reply(self, reply: Reply) -> None:
        super().on_reply(reply)
        if not reply.ok and reply.op in ("open", "emit"):  # who knows what became of the events
            self._trail.current.unjudged.append(Gap(may_be_off=True))
        if reply.op == "emit":
            self._on_emitted(reply)
        elif reply.op in ("flush", "close") and reply.ok:
            self._on_flushed(reply)
        if reply.op == "close" and self._instance.stage is Stage.OPEN:
            self._instance.stage = Stage.CLOSED

    def on_waiting(self, waiting: history.Waiting) -> None:
        if waiting.op == "emit" and self._only_writes_are_held():
            self.tell(EmittedDuringHold(returned=False))

    def _on_emitted(self, reply: Reply) -> None:
        for event in self._events[self._instance.returned :]:
            event.before_any_fault = reply.ok and not self.instance_faulted
        self._instance.returned = len(self._events)
        if any(call.kind == "write" for call in self._held):
            self.tell(EmittedDuringHold(returned=True))
        if self._held or self.setting.in_process:
            self._backlog.add_checkpoint(self._instance.returned)

    def _on_flushed(self, reply: Reply) -> None:
        if not self.setting.sees_calls:  # or lines written in time would be first seen after the reply
            self._look(reply.files)
        self._instance.flushed = len(self._events)
        writes = [
            (call.name, self._trail.by_inode.get(call.inode)) for call in self._held if call.data.strip()
        ]
        self.tell(Flushed(reply.op, [name for name, file in writes if file and not file.failed]))

    # File calls.

    def on_held(self, held: history.Held) -> None:
        call = held.call
        self._held.append(call)
        if call.kind == "write":
            self._backlog.offer(call.data)

    def _only_writes_are_held(self) -> bool:
        """Any other call may be made inside `emit`, or be a step in dealing with a failure."""
        return all(call.kind == "write" for call in self._held)

    def on_hindered(self, record: history.Hindered) -> None:
        super().on_hindered(record)
        for generation in self._trail.generations[-2:]:
            generation.failed = generation.shortened = True
            generation.unjudged.append(Gap(may_be_off=True))

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        if self._held:
            self._held = [each for each in self._held if each is not call]
        generation = self._trail.by_inode.get(call.inode)
        if call.kind == "write" and generation:
            self._backlog.offer(call.data)
            self._instance.outage.see_write(generation, call)
            if call.injected:
                self._reader.note_offered(call.data)
        else:
            self._instance.outage.see_other_call(generation, call)
        if call.files is not self._files or call.stored:
            self._files = call.files
            self._trail.follow_inodes(call.files, len(self._events))
            self._reader.read(call.files, generation if call.stored else None, call.data[: call.stored])

    # Quiet and rest.

    def _look(self, files: Files) -> None:
        self._files = files
        if self._instance.stage is not Stage.GONE and not self.setting.sees_calls:
            self._trail.follow_content(files, len(self._events))
            self._reader.read(files)

    def on_placed(self, placed: history.Placed) -> None:
        self._files, self._instance.stage = placed.files, Stage.GONE

    def on_quiet(self, quiet: history.Quiet) -> None:
        self._look(quiet.files)
        if self._held:
            self._backlog.add_checkpoint(self._instance.returned)
        if self._only_writes_are_held():
            self._let_failures_stand()

    def _let_failures_stand(self) -> None:
        """The mirror has had its chance to retry, except on a file whose write is held."""
        instance, emitted = self._instance, len(self._events)
        busy = {self._trail.by_inode.get(call.inode) for call in self._held}
        if instance.conditions.old_file_failed:
            for generation in {*instance.touched, *self._trail.generations[-3:]} - busy:
                if generation and generation.remainder and generation.given_up_at is None:
                    generation.given_up_at = emitted
        if instance.outage.pending and self._trail.current not in busy:
            instance.outage.go_quiet(emitted, rotation_was_due=instance.rotation_may_be_due())

    def on_rest(self, rest: Rest) -> None:
        self._look(rest.files)
        super().on_rest(rest)
        instance, outage = self._instance, self._instance.outage
        if self.gave_up or instance.stage is Stage.GONE:
            return
        self._tell_of_the_files(rest.files)
        if outage.cause and outage.ignores(len(self._events) - 1):
            self.tell(EmittedWhileOff(self._events[-1], outage.cause))
        self._account.settle(rest.stats, closing=rest.closed and instance.stage is not Stage.ACCOUNTED_FOR)
        self._backlog.clear()
        if rest.closed:
            instance.stage = Stage.ACCOUNTED_FOR
        if instance.began_empty and rest.stats is not None:
            self._tell_of_the_ledger(rest.stats)

    def _tell_of_the_files(self, files: Files) -> None:
        instance, sees_calls = self._instance, self.setting.sees_calls
        old_inode = self._trail.old_inode if sees_calls and not self.instance_faulted else None
        self.tell(Rested(files, old_inode, not self.faulted and instance.newest_stored > instance.earlier))
        for generation in instance.touched:
            self.tell(
                FileRested(generation.partial, generation.shortened or (self.faulted and not sees_calls))
            )
        instance.touched = {each: None for each in instance.touched if each is self._trail.current}

    def _tell_of_the_ledger(self, stats: Json) -> None:
        kept = [each for file in self._files.values() if (each := self._trail.by_inode.get(file.inode))]
        handed_in = sum(not event.late for event in self._events[self._instance.earlier :])
        doubtful = sum(each.doubtful_events + (parse(each.partial) is not None) for each in kept)
        self.tell_count(stats, handed_in, sum(each.whole_events for each in kept), doubtful)

    def on_killed(self, record: history.Killed) -> None:
        super().on_killed(record)
        self._end_instance(record.files)

    def on_died(self, record: history.Died) -> None:
        super().on_died(record)
        self._end_instance(record.files)

    def _end_instance(self, files: Files) -> None:
        self._look(files)
        if self._instance.stage is not Stage.GONE and not self.gave_up:
            self._account.settle(None, killed=True)
        self._instance.stage, self._held = Stage.GONE, []
