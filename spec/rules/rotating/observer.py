"""Follows a rotating logger through a history.

Each record that shows the files goes to `_look`, which tells of every file that has grown. Where
calls are seen, that is after each call. Otherwise it is only when the logger is quiet, so records may
come and go unseen. Requests and faults are noted on the newest `Instance`.
"""

import re

from tailproof.spec.archives import format_by_content
from tailproof.spec.history import (
    WHOLE_FILE_BYTES,
    Call,
    ClockSet,
    Died,
    Files,
    Healed,
    Hindered,
    Hung,
    Json,
    Killed,
    Placed,
    PowerLost,
    Quiet,
    Reply,
    Request,
    Rest,
    Setting,
    Stderr,
)
from tailproof.spec.lines import is_count
from tailproof.spec.rules.observer import Observer, Tell
from tailproof.spec.rules.rotating.declared import Activity, is_log
from tailproof.spec.rules.rotating.instance import Health, Instance, Outage
from tailproof.spec.rules.rotating.log import Log
from tailproof.spec.rules.rotating.moments import AtRest, CloseReplied, Finished, Grew
from tailproof.spec.rules.rotating.records import START, LogRecord
from tailproof.spec.rules.rotating.tidiness import is_tidy

NOTICE = re.compile(rb"lost|drop|error|fail", re.IGNORECASE)  # of a loss, in the log itself
ANY_ACTIVITY: tuple[Activity, ...] = ("write", "rotate")


class RotatingObserver(Observer):
    needs_looks = False

    def __init__(self, setting: Setting, tell: Tell) -> None:
        super().__init__(setting, tell)
        self.log = Log(setting)
        settle_ms = round(self.log.declared.settle_seconds * 1000)
        if not setting.has_clock:
            self.timer_hint = f" (if a timer sees to that later, declare a `settleMs` above {settle_ms})"
        self._settled: set[LogRecord] = set()  # on disk when no rotation was last under way
        self._unfinished: set[int] = set()  # inodes whose last write failed or was short

    def is_tidy(self, files: Files) -> bool:
        """False if a timer may have work left in the directory. Asking changes nothing."""
        return is_tidy(self.log, files, faulted=self.faulted)

    # Time.

    def on_clock_set(self, record: ClockSet) -> None:
        self.log.timeline.note_clock_set(record.time, record.zone)

    def note_time(self, time: float, *, quiet: bool = False) -> None:
        self.log.timeline.advance(time, self.log.instance, quiet=quiet)

    def _excuse_if_it_may_grow(self) -> None:
        """A logger that stays in its file when it cannot rotate passes its period as well as its cap."""
        if "grow" in self.log.instance.policies_in_force:
            self.log.timeline.excuse()

    # Requests.

    def on_request(self, request: Request) -> None:
        super().on_request(request)
        self.note_time(request.time)
        if request.op == "open":
            self._begin_instance()
        elif request.op == "emit":
            self._hand_in(request.fields["events"])

    def _begin_instance(self) -> None:
        log, keep = self.log, self.config["keep"]
        max_age = self.config.get("maxAgeMs", 0) / 1000
        log.keep_changed |= log.instance.keep not in (0, keep) or log.instance.max_age not in (0, max_age)
        log.instance = Instance(self.config["maxBytes"], keep, len(log.records), set(log.logs))
        log.instance.inherited_bytes = sum(contents.size for contents in log.logs.values())
        log.instance.max_age = max_age
        log.timeline.note_open()
        if self.obstacle_set:
            self._note_outage(ANY_ACTIVITY)

    def _hand_in(self, texts: list[str]) -> None:
        records, instance = self.log.records, self.log.instance
        for text in texts:
            records.append(LogRecord(len(records) + 1, text.encode()))
        self.log.timeline.note_handed_in(records[len(records) - len(texts) :])
        self._excuse_if_it_may_grow()
        instance.errors_current = False
        if instance.outage and instance.health is Health.HEALED and instance.outage.next_burst_end is None:
            instance.outage.next_burst_end = len(records)

    def may_throw(self, op: str) -> bool:
        return self.instance_faulted and op in ("open", "reopen", "flush", "close")

    def on_reply(self, reply: Reply) -> None:
        closed = reply.op == "close" and reply.ok
        # Where calls are not seen, a look at a logger that is still at work may catch half a rotation.
        if self.setting.sees_calls or (closed and not self.faulted):
            self._look(reply.files)
        self.note_time(reply.time)
        super().on_reply(reply)
        if "threw" in reply.body:
            self._note_report()
        if reply.op == "open":
            self.log.instance.open = reply.ok
        elif closed and not self.gave_up:
            self.log.instance.close_replied = True
            self.tell(CloseReplied(self.log, self.faulted))
        elif reply.op == "stats" and isinstance(stats := reply.body.get("stats"), dict):
            self._read_errors(stats.get("errors"))

    def _read_errors(self, errors: object) -> None:
        instance = self.log.instance
        if is_count(errors):
            if errors > instance.errors:
                self._note_report()
            instance.errors, instance.errors_current = errors, True

    def on_stderr(self, record: Stderr) -> None:
        self._note_report()

    def _note_report(self) -> None:
        self.log.instance.reported |= self.instance_faulted

    def on_hung(self, record: Hung) -> None:
        super().on_hung(record)
        if record.op == "close" and self.log.instance.errors_current:
            self.tell(Finished(self.log, self.faulted))

    # Faults.

    def on_call(self, call: Call) -> None:
        if call.stored and self.instance_faulted and not START.search(call.data) and NOTICE.search(call.data):
            self._note_report()  # even if this write is cut short too
        super().on_call(call)
        if call.injected:
            self._note_interruption()
            self._note_outage(self._activities_of(call))
        if call.kind == "write" and call.inode is not None:
            self._note_purpose(call.inode, call)
            self._note_write(call.inode, call)
        self._look(call.files, short=call.short)

    def _note_write(self, inode: int, write: Call) -> None:
        if (contents := self.log.logs.get(inode)) and inode not in self._unfinished:
            contents.before_last_write = contents.size
        self._unfinished.discard(inode)
        if write.injected:
            self._unfinished.add(inode)

    def _note_purpose(self, inode: int, write: Call) -> None:
        """A failed write leaves nothing in a file, so only what it offered tells what the file was for."""
        directory = self.log.directory
        if inode in directory.logs and directory.logs[inode].ended:
            return
        offered = self._offered_by(write)
        if any(not record.seen for record in offered):
            directory.copies.discard(inode)
        elif offered or format_by_content(write.data):
            directory.copies.add(inode)

    def _activities_of(self, call: Call) -> tuple[Activity, ...]:
        """What the call may be a part of."""
        allocates = call.kind == "truncate" and call.offset is None
        on_a_log = any(name and is_log(name, self.log.declared.files) for name in (call.name, call.target))
        if call.kind in ("rename", "unlink", "truncate") and on_a_log and not allocates:
            return ("rotate",)
        if any(not record.seen for record in self._offered_by(call)):
            return ("write",)
        return ANY_ACTIVITY

    def _offered_by(self, call: Call) -> list[LogRecord]:
        records = self.log.records
        return [records[n - 1] for n in map(int, START.findall(call.data)) if 0 < n <= len(records)]

    def _note_interruption(self) -> None:
        self.log.interruptions += 1
        self.log.timeline.note_interruption()
        self.log.strays.note_interruption(len(self.log.records))
        self.log.instance.errors_current = False

    def _note_outage(self, activities: tuple[Activity, ...]) -> None:
        instance, self.log.calls_failed = self.log.instance, True
        if instance.health is not Health.FAILING:
            generations = max((record.generation or 0 for record in self._settled), default=0)
            instance.outage = Outage(self._settled | self.log.logs.present(), generations)
        instance.policies |= {self.log.declared.on_fault[activity] for activity in activities}
        self._excuse_if_it_may_grow()

    def on_hindered(self, record: Hindered) -> None:
        super().on_hindered(record)
        self.log.unseen_interruptions = True
        self._note_interruption()
        self._note_outage(ANY_ACTIVITY)

    def on_healed(self, record: Healed) -> None:
        super().on_healed(record)
        self._excuse_if_it_may_grow()
        instance, emitted = self.log.instance, len(self.log.records)
        if instance.outage and instance.health is Health.FAILING:
            instance.outage.cleared_after = emitted
            instance.grows_until = emitted + 1 if "grow" in instance.policies else 0

    def on_killed(self, record: Killed) -> None:
        super().on_killed(record)
        self._end_instance(record.files)

    def on_died(self, record: Died) -> None:
        super().on_died(record)
        self._end_instance(record.files)

    def on_power_lost(self, lost: PowerLost) -> None:
        self.on_killed(Killed(lost.live))
        self.on_placed(Placed(".", lost.files))

    def _end_instance(self, files: Files) -> None:
        self._look(files)
        self._note_interruption()
        self.log.strays.note_kill(files)
        self.log.instance.open = False
        self._settled = self.log.logs.present()

    # Files.

    def _look(self, files: Files, *, short: bool = False) -> None:
        log = self.log
        if files is log.directory.files:
            return
        grown = log.directory.look(files, short=short)
        if log.declared.trims:
            log.cuts.look(log.logs, faulted=self.faulted)
        if (marker := log.declared.marker) and marker.counts == "each" and not self.faulted:
            log.markers.look(log.logs, marker)
        for contents, newest in grown:
            log.strays.note_stored(newest.number, log.rotations)
            self.tell(Grew(self.log, self.faulted, contents, newest))
        self._give_up_if_too_large()

    def _give_up_if_too_large(self) -> None:
        if name := self.log.directory.too_large:
            self.gave_up = f"{name} holds more than the {WHOLE_FILE_BYTES:,} bytes that can be judged"

    def on_placed(self, placed: Placed) -> None:
        self.faulted = True
        newest = self.log.logs.newest()
        records = newest.ended if newest and newest.name == placed.name else []
        if not (records and placed.time and self.log.timeline.is_in_the_period_of(records[-1], placed.time)):
            self.log.timeline.excuse()  # a log file may have been given the time of another period
        self.log.directory.look(placed.files)  # not the logger's doing, so no rule is told
        self._give_up_if_too_large()
        self.log.cuts.excuse(self.log.logs)
        if placed.name in placed.files and not is_log(placed.name, self.log.declared.files):
            self.log.strays.bystanders[placed.name] = placed.files[placed.name].data
        self._settled = self.log.logs.present()

    def on_quiet(self, quiet: Quiet) -> None:
        self._look(quiet.files)
        self.note_time(quiet.time, quiet=not quiet.held)
        if not quiet.held:
            self._settled = self.log.logs.present()
            if self.log.declared.trims:
                self.log.cuts.settle(self.log.logs)

    def on_rest(self, rest: Rest) -> None:
        self._look(rest.files)
        super().on_rest(rest)
        instance = self.log.instance
        if self.gave_up or not instance.open:
            return
        self.tell(AtRest(self.log, self.faulted, rest.closed))
        self.log.timeline.note_rest()
        if not instance.inherited and rest.stats is not None:
            self._count(rest.stats)
        if rest.closed:
            self.tell(Finished(self.log, self.faulted))
            instance.open = False

    def _count(self, stats: Json) -> None:
        logs = self.log.logs
        doubtful = {record for contents in logs.values() for record in contents.glued + contents.unended}
        self.tell_count(stats, len(self.log.handed_in()), len(logs.present() - doubtful), len(doubtful))
