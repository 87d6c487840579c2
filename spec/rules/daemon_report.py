"""Judges a report: its ring and its counters."""

from tailproof.spec.history import Json
from tailproof.spec.lines import is_count
from tailproof.spec.rules.daemon_export import ExportRules
from tailproof.spec.rules.daemon_file import FileRules
from tailproof.spec.rules.daemon_model import Entry
from tailproof.spec.rules.daemon_terms import show

COUNTERS = ("dropped", "exportErrors", "writeErrors")


def _numbers(entries: list[Entry]) -> str:
    numbers = [str(entry.number) for entry in entries]
    listed = " ".join(numbers if len(numbers) <= 8 else [*numbers[:3], "...", *numbers[-3:]])
    return f"{len(entries)} spans [{listed}]"


class ReportRules:
    """For one instance."""

    def __init__(self, file: FileRules, export: ExportRules) -> None:
        self.file, self.export = file, export
        self.model, self.spans, self.judge = file.model, file.spans, file.judge
        self.size = self.model.limit("ringSpans")
        self._reported: set[Entry] = set()
        self._ring_broken = False

    def has_counters(self, report: Json) -> bool:
        counters = {key: report.get(key) for key in COUNTERS}
        valid = all(map(is_count, counters.values()))
        return self.judge.check("daemon.counters", valid, "three counters", show(counters))

    def _entries(self, report: Json) -> list[Entry] | None:
        spans = report.get("spans", "absent")
        spans = [] if spans is None else spans  # what Go makes of an empty slice
        if not (isinstance(spans, list) and all(isinstance(span, dict) for span in spans)):
            self.judge.fail("daemon.ring", "a list of spans in the report", show(spans))
            return None
        entries = []
        for span in spans:
            entry = self.spans.sighted(span, "a report")
            if not entry:
                return None
            if entry not in self._reported:
                self._reported.add(entry)
                self.file.calibrate(entry, span)
            entries.append(entry)
        return entries

    def judge_query(self, report: Json, query: Json) -> None:
        wanted = self.model.recorded[-self.size :]
        if "sessionId" in query:
            wanted = [
                each for each in wanted if each.given["metadata"].get("sessionId") == query["sessionId"]
            ]
        wanted = wanted[-query.get("limit", self.size) :]
        entries = self._entries(report)
        if entries is not None and not self._ring_broken:
            self.judge.check(
                "daemon.ring", entries == wanted, f"{_numbers(wanted)} for {show(query)}", _numbers(entries)
            )

    def judge_ring(self, report: Json) -> None:
        recorded, entries = self.model.recorded, self._entries(report)
        if entries is None:
            self._ring_broken = True
            return
        wanted = recorded[-self.size :]
        expected, seen = f"a ring of {_numbers(wanted)}", _numbers(entries)
        if entries == wanted or not self._blame_elsewhere(wanted, entries, report):
            self._ring_broken |= entries != wanted
            if len(recorded) >= self.size or self.size > len(recorded) > len(entries):
                self.model.check_limit("daemon.ring", "ringSpans", entries == wanted, expected, seen)
            elif recorded:
                self.judge.check("daemon.ring", entries == wanted, expected, seen)

    def _blame_elsewhere(self, wanted: list[Entry], entries: list[Entry], report: Json) -> bool:
        """A span that is twice in the ring, or that has been seen nowhere, is not the ring's fault."""
        present, file = set(entries), self.file
        unseen = [entry for entry in wanted if entry not in present and not entry.seen and not entry.wire]
        twice = next((entry for entry in entries if entries.count(entry) > 1), None)
        evicted = len(self.model.recorded) - len(entries)
        overflowed = (
            len(self.model.recorded) >= self.size // 2
            and report.get("dropped") == evicted + self.model.invalid
        )
        if twice:
            self.judge.fail("daemon.gating", f"{twice.label} to be recorded once", "it twice in the ring")
        elif unseen and report.get("writeErrors") and (file.unwritable or any(map(file.may_fail, unseen))):
            self.judge.fail("daemon.counters", f"{unseen[0].label} in the ring, written or not", "it missing")
        elif unseen and not (overflowed and (len(entries) > 1 or file.sizes) and unseen[0] is wanted[0]):
            seen = "it neither in the ring nor in the file"
            self.judge.fail(self.spans.gating_rule, f"{unseen[0].label} to be recorded", seen)
        else:
            return False
        self.judge.lost = True
        return True

    def judge_dropped(self, report: Json) -> None:
        model, export = self.model, self.export
        from_ring = max(0, len(model.recorded) - self.size)
        for_queue = report["dropped"] - from_ring - model.invalid
        if self._ring_broken:
            return
        export.judge_unsent(for_queue)
        if self.judge.lost:
            return
        # A span that has not arrived may be in the queue still, or may have been evicted.
        most = export.evicted + export.unseen + export.optional + len(export.waiting)
        least = max(export.evicted, export.evicted + export.unseen - report["exportErrors"])
        if most < for_queue <= most + model.untested_gates:
            self.judge.lost = True  # the gate or the counter is wrong. Another scenario will tell which.
        elif from_ring or model.invalid or least or not least <= for_queue <= most:
            queue = least if for_queue < least else most
            self.judge.check(
                "daemon.counters",
                least <= for_queue <= most,
                f"dropped {from_ring + model.invalid + queue}: {from_ring} from the ring, "
                f"{queue} from the queue, {model.invalid} invalid",
                f"dropped {report['dropped']}",
                timing=bool(export.exchanges),
            )

    # At rest.

    def judge_write_errors(self, stats: Json) -> None:
        file, errors = self.file, stats.get("writeErrors")
        least, most = file.errors
        if type(errors) is int and (most or errors):
            oversize = any(file.size_range(entry)[0] > file.cap for entry in self.model.recorded[-8:])
            uncounted = oversize and not self.judge.instance_faulted and errors < least
            rule = "daemon.cap" if uncounted else "daemon.counters"
            expected = f"writeErrors {least if errors < least else most}, the spans not wholly written"
            self.judge.check(rule, least <= errors <= most, expected, f"writeErrors {errors}")

    def judge_ledger(self, stats: Json) -> None:
        model, file = self.model, self.file
        present = {entry for _, entry in file.in_file}
        doubtful = len(present & file.doubtful) + (file.lines.tail < len(file.lines.data))
        doubtful += len(file.doubtful - present - file.sizes.keys())
        handed_in = len(model.recorded) + model.invalid
        self.judge.check_ledger(stats, handed_in, len(present - file.doubtful), doubtful)
