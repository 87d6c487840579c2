"""The rules of the `rotating` profile, as `rotating.md` states them."""

import re
from collections.abc import Iterable
from itertools import pairwise

from tailproof.spec.history import (
    Call,
    Died,
    Files,
    Healed,
    Hindered,
    Hung,
    Json,
    Killed,
    Placed,
    Quiet,
    Reply,
    Request,
    Rest,
    Stderr,
)
from tailproof.spec.lines import is_count
from tailproof.spec.rules.rotating_files import START, Contents, Record
from tailproof.spec.rules.rotating_terms import Instance, RotatingTerms

NOTICE = re.compile(rb"lost|drop|error|fail", re.IGNORECASE)  # of a loss, in the log itself
GRACE_RECORDS = 2  # after a fault has cleared


def spans(records: Iterable[Record]) -> str:
    """Such as `3-5, 9`."""
    numbers = {record.number for record in records}
    firsts, lasts = (sorted(n for n in numbers if n + side not in numbers) for side in (-1, 1))
    parts = [
        f"{first}" if first == last else f"{first}-{last}" for first, last in zip(firsts, lasts, strict=True)
    ]
    return ", ".join(parts[:8] + ["..."] * (len(parts) > 8)) or "none"


class RotatingJudge(RotatingTerms):
    faultless_rules = ("rotating.closed", "rotating.newest")

    # For the run, which has to know when waiting could help.

    @property
    def policies(self) -> set[str]:
        """What the logger has declared for the faults that are not yet cleared."""
        return self._instance.policies if self._instance.cleared_at is None else set()

    def is_tidy(self, files: Files) -> bool:
        """False if the directory looks as if a rotation were under way."""
        self._look(files)
        return not self._surplus() and (self.faulted or not (self._twice() or self._gaps()))

    # Requests.

    def on_request(self, request: Request) -> None:
        if request.op == "open":
            self._keep_changed |= (
                bool(self.config) and self.config["keep"] != request.fields["config"]["keep"]
            )
            self._instance = Instance(len(self.records), set(self.directory.logs))
        super().on_request(request)
        if request.op == "open" and self.instance_faulted:
            self._note_policies("write", "rotate")
        for text in request.fields.get("events", ()):
            self.records.append(Record(len(self.records) + 1, text.encode()))
        if request.op == "emit":
            self._instance.bursts_since.append(len(self.records))

    def on_reply(self, reply: Reply) -> None:
        self._look(reply.files, stable=False)
        threw = "threw" in reply.body
        self._instance.reported |= threw and self.instance_faulted
        if threw and self.instance_faulted and reply.op in ("open", "flush", "close"):
            self.checks.update(["common.no-throw", "common.no-hang"])
        else:
            super().on_reply(reply)
        if reply.op == "open":
            self._instance.open = reply.ok
        elif reply.op == "close" and reply.ok and not self.faulted:
            self._look(reply.files)
            self._check_closed()
        elif reply.op == "stats" and isinstance(stats := reply.body.get("stats"), dict):
            self._read_errors(stats.get("errors"))

    def _read_errors(self, errors: object) -> None:
        instance = self._instance
        if is_count(errors):
            instance.reported |= self.instance_faulted and errors > instance.errors
            instance.errors, instance.errors_read_at = errors, (len(self.records), self._interruptions)

    def on_hung(self, record: Hung) -> None:
        super().on_hung(record)
        instance = self._instance
        if record.op == "close" and instance.errors_read_at == (len(self.records), self._interruptions):
            self._check_loss()  # what has not been written by now never will be

    def on_stderr(self, record: Stderr) -> None:
        self._instance.reported |= self.instance_faulted

    # Faults.

    def _note_policies(self, *activities: str) -> None:
        instance = self._instance
        if instance.at_risk is None or instance.cleared_at is not None:
            instance.at_risk = self._kept | self.directory.present()
            generations = [record.generation or 0 for record in self._kept]
            instance.generations_then = max(generations, default=0)
        instance.policies |= {self.declares["onFault"][activity] for activity in activities}
        instance.cleared_at = None

    def on_call(self, call: Call) -> None:
        super().on_call(call)
        if call.injected:
            self._interruptions += 1
            numbers = (int(number) for number in START.findall(call.data))
            if call.kind in ("rename", "unlink", "truncate"):
                self._note_policies("rotate")
            elif any(0 < n <= len(self.records) and not self.records[n - 1].seen for n in numbers):
                self._note_policies("write")
            else:
                self._note_policies("write", "rotate")
        elif call.stored and self.instance_faulted:
            self._instance.reported |= bool(NOTICE.search(call.data) and not START.search(call.data))
        self._look(call.files, short=call.short)

    def on_hindered(self, record: Hindered) -> None:
        super().on_hindered(record)
        self._interruptions += 10**6  # any number of calls may fail unseen
        self._note_policies("write", "rotate")

    def on_healed(self, record: Healed) -> None:
        super().on_healed(record)
        instance = self._instance
        if instance.policies and instance.cleared_at is None:
            instance.cleared_at, instance.bursts_since = len(self.records), []
            instance.grows_until = len(self.records) + 1 if "grow" in instance.policies else 0

    def on_killed(self, record: Killed) -> None:
        super().on_killed(record)
        self._end(record.files)

    def on_died(self, record: Died) -> None:
        super().on_died(record)
        self._end(record.files)

    def _end(self, files: Files) -> None:
        self._look(files)
        self._interruptions += 1
        self._instance.open = False
        self._kept = self.directory.present()

    def on_placed(self, placed: Placed) -> None:
        self.faulted = True
        self.directory.look(placed.files)
        self._kept = self.directory.present()

    # Files, as they change.

    def _look(self, files: Files, *, short: bool = False, stable: bool = True) -> None:
        if not (stable or self.setting.sees_calls):
            return
        for contents, newest in self.directory.look(files, short=short):
            assert contents.file
            self.lost |= not contents.file.whole  # a history keeps too little of so large a file
            if "grow" not in self.policies and newest.number > self._instance.grows_until:
                self._check_cap(contents, contents.file.size, newest)
            if self.faulted and any(each.fragments for each in self.directory.logs.values()):
                self._check_torn_tail(contents)

    def _check_cap(self, contents: Contents, size: int, newest: Record) -> None:
        cap, hard = self.config["maxBytes"], self.declares["cap"] == "hard"
        holds, expected = size <= cap, f"at most {cap} bytes" + " before the last record" * (not hard)
        if not self.setting.sees_calls and newest.number <= self._instance.first:
            return  # it may be the copy of a file that an earlier instance left
        if not holds:
            before = contents.before_last_record()
            alone = all(record is newest for record in contents.whole)
            oversize = size - before > cap or not contents.data.endswith(b"\n")
            holds = (before <= cap and not hard) or (
                self.declares["oversize"] == "whole" and alone and oversize
            )
        self.check("rotating.cap", holds, expected, f"{contents.name} grow to {size} bytes")

    def _check_torn_tail(self, contents: Contents) -> None:
        glued = [record for record in contents.glued if not self._may_be_split(record)]
        seen = f"record {spans(glued)} glued to a fragment in {contents.name}"
        self.check("common.torn-tail", not glued, "each record on a line of its own", seen)

    def on_quiet(self, quiet: Quiet) -> None:
        self._look(quiet.files)
        if not quiet.held:
            self._kept = self.directory.present()

    # Rest.

    def _check_closed(self) -> None:
        own, expected = self._own(), "every record on disk, in order, when close replies"
        if not own:
            return
        present = self.directory.present()
        missing = self._unwritten()
        if own[-1] is self.records[-1] and not own[-1].seen and self.config["keep"] > 1:
            missing.append(own[-1])
        cause = "common.whole-lines" if any(record.home for record in missing) else None
        self.check(
            "rotating.closed", not missing, expected, f"record {spans(missing)} not written", unless=cause
        )
        files = [
            [r.number for r in each.whole if r.number >= own[0].number]
            for each in self.directory.logs.values()
        ]
        numbers = [number for file in sorted(filter(None, files)) for number in file]
        if (
            swap := next((pair for pair in pairwise(numbers) if pair[0] > pair[1]), None)
        ) and not self._twice():
            self.fail("rotating.closed", expected, f"record {swap[1]} behind record {swap[0]}")
        if own[-1] is self.records[-1] and own[-1].seen and self.config["keep"] > 1:
            seen = f"record {own[-1].number} written, but gone"
            self.check("rotating.closed", own[-1] in present, expected, seen, unless="rotating.newest")

    def on_rest(self, rest: Rest) -> None:
        self._look(rest.files)
        super().on_rest(rest)
        instance = self._instance
        if self.lost or not instance.open:
            return
        surplus = self._surplus()
        seen = f"{len(surplus)}: {', '.join(surplus[:8])}"
        self.check("rotating.keep", not surplus, f"at most {self.config['keep']} files", seen)
        if not self.faulted and not self._keep_changed:
            self._check_newest()
        if instance.at_risk is not None and self.setting.sees_calls and not self._keep_changed:
            self._check_keeps_data(instance.at_risk)
        if not instance.inherited and rest.stats is not None:
            self._check_the_ledger(rest.stats)
        if rest.closed:
            self._check_whole_lines()
            self._check_loss()
            instance.open = False

    def _check_newest(self) -> None:
        directory, keep, present = self.directory, self.config["keep"], self.directory.present()
        if deleted := [record for record in self._retained() if record not in present]:
            gaps = self._gaps()
            seen = f"record {spans(gaps)} deleted, and {spans(present)} kept"
            self.check("rotating.newest", not gaps, "the oldest records to go first", seen)
            may_lack_one = not self.setting.sees_calls or (
                directory.most_files >= keep and not directory.stored_since_deletion
            )
            files = len(directory.logs)
            seen = f"record {spans(deleted)} deleted, and the files number {files}"
            self.check(
                "rotating.newest", files + may_lack_one >= keep, f"{keep} files before any is deleted", seen
            )

    def _check_keeps_data(self, at_risk: set[Record]) -> None:
        directory, instance, keep = self.directory, self._instance, self.config["keep"]
        if any(map(self._may_be_split, self.records[instance.first :])):
            return  # it fills files with no whole record
        since = [r for r in self.records[instance.first :] if (r.generation or 0) > instance.generations_then]
        present = directory.present()
        destroyed = [
            record for record in {*at_risk, *since} - present if record.generation and not record.provisional
        ]
        if self.declares.get("retention") == "instance":
            destroyed = [record for record in destroyed if record.number > instance.first]
        emptied = {record.generation for record in destroyed}
        begun = directory.generations - instance.generations_then
        begun += any(
            not contents.whole for contents in directory.logs.values()
        )  # one that has yet to get a record
        older = {r.generation for r in at_risk if (r.generation or 0) <= instance.generations_then}
        overdue = max(0, len(older) - keep)  # files that any rotation, or a timer, would have removed
        holds = not emptied or (
            len(emptied) <= begun + 1 + overdue
            and directory.most_files >= keep
            and (keep == 1 or directory.generations not in emptied or self._may_be_pushed_out())
        )
        seen = f"record {spans(destroyed)} destroyed, and {spans(present)} kept"
        expected = "at most the loss of one successful rotation"
        self.check("rotating.keeps-data", holds, expected, seen, unless="rotating.newest")

    def _may_be_pushed_out(self) -> bool:
        """With two files, one that got only a fragment and a fresh one leave no room for a whole record."""
        return self.config["keep"] == 2 and not self.directory.present() and len(self.directory.logs) == 2

    def _check_the_ledger(self, stats: Json) -> None:
        logs = self.directory.logs.values()
        doubtful = {record for contents in logs for record in contents.glued + contents.unended}
        whole = len(self.directory.present() - doubtful)
        self.check_ledger(stats, len(self.records) - self._instance.first, whole, len(doubtful))

    def _check_whole_lines(self) -> None:
        expected, twice = "each record whole, once, on a line of its own", self._twice()
        self.check("common.whole-lines", not twice, expected, f"record {spans(twice)} stored twice")
        for contents in self.directory.logs.values() if not self.faulted else ():
            broken = contents.fragments + contents.glued + contents.unended
            broken = [record for record in broken if not self._may_be_split(record)]
            self.check(
                "common.whole-lines", not broken, expected, f"record {spans(broken)} torn in {contents.name}"
            )

    def _check_loss(self) -> None:
        instance, own, lost = self._instance, self._own(), self._unwritten()
        if lost and self.instance_faulted:
            seen = f"record {spans(lost)} lost, with no error, no exception and nothing on stderr"
            self.check(
                "rotating.reported", instance.reported, "a report of the loss", seen, unless="rotating.closed"
            )
        if not self.faulted or not own:
            return
        if self.instance_faulted:
            if instance.cleared_at is None or "stop" in instance.policies or not instance.bursts_since:
                return
            excused = max(instance.cleared_at + GRACE_RECORDS, instance.bursts_since[0])
        else:
            excused = instance.first
        if own[-1].number > excused:
            seen = (
                f"record {spans(record for record in lost if record.number > excused)} lost on a healthy disk"
            )
            self.check(
                "rotating.recovers",
                own[-1] not in lost,
                "recording to resume",
                seen,
                unless="rotating.closed",
            )
