"""Follows `seq` through a log, to find records that are missing or stored twice.

Threads write a little out of order, so a gap stays open for a while and a late record may fill it. A count
that begins again at 0 or 1 is a restart. Not every field named `seq` counts records: the findings stand only
if it mostly rises by one.
"""

from collections import OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

from tailproof.audit.findings import Audit, Finding, Findings, is_plausible_count
from tailproof.spec.history import Json

# Records that differ in one of these come from different counters.
_STREAM_KEYS = ("sessionId", "session_id", "pid", "process", "host", "hostname")
_STREAMS = 1024
_OPEN_GAPS = 64  # of each stream
_UNSETTLED = 8  # so many records of a stream may come before its lowest


def seq_of(value: Json) -> int | None:
    """Some encoders write 64-bit numbers as text, and some write every number with a point."""
    seq = value.get("seq")
    is_digits = isinstance(seq, str) and seq.isdecimal() and len(seq) <= 20
    if seq is not None and (is_digits or (isinstance(seq, float) and seq.is_integer())):
        seq = int(seq)
    return seq if is_plausible_count(seq) else None


@dataclass
class _Gap:
    first: int
    last: int
    file: Path
    line: int


@dataclass
class _Stream:
    lowest: int
    highest: int
    time: float | None  # of the highest
    previous: int
    fingerprint: int  # of the previous record
    records: int = 1
    repeating: bool = False
    gaps: list[_Gap] = field(default_factory=list)


class Sequence:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self.streams: OrderedDict[str, _Stream] = OrderedDict()
        self.steps = 0
        self.steps_of_one = 0
        self.missing = 0
        self.gaps = Findings()
        self.overlaps = Findings()

    def see(
        self, number: int, value: Json, time: float | None = None, fingerprint: int | None = None
    ) -> None:
        """Without a fingerprint of the record, only gaps are looked for."""
        seq = seq_of(value)
        if seq is None:
            return
        key = str([value[key] for key in _STREAM_KEYS if isinstance(value.get(key), str | int)])[:200]
        stream = self.streams.get(key)
        if stream is None:
            if len(self.streams) == _STREAMS:
                self._close(self.streams.popitem(last=False)[1].gaps)
            self.streams[key] = _Stream(seq, seq, time, seq, fingerprint or 0)
            return
        self.streams.move_to_end(key)
        if seq != stream.previous or fingerprint == stream.fingerprint:  # else a tie
            self.steps += 1
            self.steps_of_one += seq == stream.previous + 1
            if seq > stream.highest:
                self._rise(stream, number, seq, time)
            elif self._fills_gap(stream, seq):
                self.steps_of_one += 1
            elif fingerprint is not None:
                self._fall(stream, number, seq, time)
        stream.previous, stream.fingerprint = seq, fingerprint or 0
        stream.records += 1
        if len(stream.gaps) > _OPEN_GAPS:
            self._close([stream.gaps.pop(0)])

    def interrupt(self) -> None:
        """What is missing here is accounted for, so the next record begins a new count."""
        for stream in self.streams.values():
            self._close(stream.gaps)
        self.streams.clear()

    def finish(self) -> None:
        self.interrupt()
        if 2 * self.steps_of_one >= self.steps:
            self.audit.missing_records = self.missing
            for kind, findings in ("seq-gap", self.gaps), ("seq-overlap", self.overlaps):
                if findings.count:
                    self.audit.damage[kind] = findings
        elif self.gaps.count or self.overlaps.count:
            self.audit.note(None, "seq does not mostly rise by one, so its gaps and repeats are not judged")

    def _rise(self, stream: _Stream, number: int, seq: int, time: float | None) -> None:
        if seq > stream.highest + 1:
            stream.gaps.append(_Gap(stream.highest + 1, seq - 1, self.audit.path, number))
        stream.highest, stream.time, stream.repeating = seq, time, False

    def _fills_gap(self, stream: _Stream, seq: int) -> bool:
        for place, gap in enumerate(stream.gaps):
            if gap.first <= seq <= gap.last:
                rest = (gap.first, seq - 1), (seq + 1, gap.last)
                stream.gaps[place : place + 1] = [_Gap(a, b, gap.file, gap.line) for a, b in rest if a <= b]
                return True
        return False

    def _fall(self, stream: _Stream, number: int, seq: int, time: float | None) -> None:
        is_older = time is not None and stream.time is not None and time < stream.time
        if stream.lowest - _UNSETTLED < seq < stream.lowest and stream.records < _UNSETTLED:
            stream.lowest = seq
        elif seq < stream.lowest or (seq <= 1 and not is_older and not stream.repeating):
            self.audit.note(number, f"seq begins again at {seq} after {stream.highest}, as after a restart")
            self._close(stream.gaps)
            stream.gaps = []
            stream.lowest, stream.highest, stream.time, stream.repeating = seq, seq, time, False
        elif not stream.repeating:
            stream.repeating = True
            message = f"seq goes back to {seq} after {stream.highest}: these numbers are stored already"
            self.overlaps.add(Finding(self.audit.path, number, message))

    def _close(self, gaps: list[_Gap]) -> None:
        for gap in gaps:
            count = gap.last - gap.first + 1
            self.missing += count
            which = f"{gap.first} is" if count == 1 else f"{gap.first} to {gap.last} ({count:,} records) are"
            self.gaps.add(Finding(gap.file, gap.line, f"seq {which} missing before this line"))
