"""Follows `seq` through a log, to find records that are missing or stored twice.

Threads write a little out of order, so a gap stays open for a while and a late record may fill it. A count
that begins again at 0 or 1 is a restart. Not every field named `seq` counts records: the findings stand only
if it mostly rises by one.
"""

from collections import Counter, OrderedDict
from dataclasses import dataclass, field
from pathlib import Path

from tailproof.audit.findings import Audit, Finding, Findings, is_plausible_count
from tailproof.spec.history import Json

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
    writer: str  # of the previous record
    records: int = 1
    repeating: bool = False
    gaps: list[_Gap] = field(default_factory=list)


class Sequence:
    """One reading of a log's numbers. Each *stream* has a counter of its own."""

    def __init__(self) -> None:
        self.streams: OrderedDict[str, _Stream] = OrderedDict()
        self.steps = 0
        self.steps_of_one = 0
        self.missing = 0
        self.gaps, self.overlaps, self.restarts = Findings(), Findings(), Findings()
        self._handovers: Counter[str] = Counter()  # how seq moves where a stream's writer changes

    def see(
        self,
        key: str,
        writer: str,
        file: Path,
        number: int,
        seq: int,
        time: float | None,
        fingerprint: int | None,
    ) -> None:
        """`key` names the stream, and `writer` one of those who may share it."""
        stream = self.streams.get(key)
        if stream is None:
            if len(self.streams) == _STREAMS:
                self._close(self.streams.popitem(last=False)[1].gaps)
            self.streams[key] = _Stream(seq, seq, time, seq, fingerprint or 0, writer)
            return
        self.streams.move_to_end(key)
        if writer != stream.writer:
            step, stream.writer = seq - stream.previous, writer
            self._handovers["by one" if step == 1 else "up" if step > 1 else "down"] += 1
        if seq != stream.previous or fingerprint == stream.fingerprint:  # else a tie
            self.steps += 1
            self.steps_of_one += seq == stream.previous + 1
            if seq > stream.highest:
                if seq > stream.highest + 1:
                    stream.gaps.append(_Gap(stream.highest + 1, seq - 1, file, number))
                stream.highest, stream.time, stream.repeating = seq, time, False
            elif self._fills_gap(stream, seq):
                self.steps_of_one += 1
            elif fingerprint is not None:
                self._fall(stream, file, number, seq, time)
        stream.previous, stream.fingerprint = seq, fingerprint or 0
        stream.records += 1
        if len(stream.gaps) > _OPEN_GAPS:
            self._close([stream.gaps.pop(0)])

    @property
    def is_shared(self) -> bool:
        """Whether the writers of each stream use one counter. With a single writer, they do."""
        by_one, total = self._handovers["by one"], self._handovers.total()
        return not total or (by_one > 2 * self._handovers["down"] and 3 * by_one >= total)

    def expects(self, seq: int | None) -> bool:
        return any(stream.previous + 1 == seq for stream in self.streams.values())

    def interrupt(self) -> None:
        for stream in self.streams.values():
            self._close(stream.gaps)
        self.streams.clear()

    def report_to(self, audit: Audit) -> None:
        self.interrupt()
        audit.notes.extend(self.restarts)
        if 2 * self.steps_of_one >= self.steps:
            audit.missing_records = self.missing
            for kind, findings in ("seq-gap", self.gaps), ("seq-overlap", self.overlaps):
                if findings.count:
                    audit.damage[kind] = findings
        elif self.gaps.count or self.overlaps.count:
            audit.note(None, "seq does not mostly rise by one, so its gaps and repeats are not judged")

    def _fills_gap(self, stream: _Stream, seq: int) -> bool:
        for place, gap in enumerate(stream.gaps):
            if gap.first <= seq <= gap.last:
                rest = (gap.first, seq - 1), (seq + 1, gap.last)
                stream.gaps[place : place + 1] = [_Gap(a, b, gap.file, gap.line) for a, b in rest if a <= b]
                return True
        return False

    def _fall(self, stream: _Stream, file: Path, number: int, seq: int, time: float | None) -> None:
        is_older = time is not None and stream.time is not None and time < stream.time
        if stream.lowest - _UNSETTLED < seq < stream.lowest and stream.records < _UNSETTLED:
            stream.lowest = seq
        elif seq < stream.lowest or (seq <= 1 and not is_older and not stream.repeating):
            message = f"seq begins again at {seq} after {stream.highest}, as after a restart"
            self.restarts.add(Finding(file, number, message))
            self._close(stream.gaps)
            stream.gaps = []
            stream.lowest, stream.highest, stream.time, stream.repeating = seq, seq, time, False
        elif not stream.repeating:
            stream.repeating = True
            message = f"seq goes back to {seq} after {stream.highest}: these numbers are stored already"
            self.overlaps.add(Finding(file, number, message))

    def _close(self, gaps: list[_Gap]) -> None:
        for gap in gaps:
            count = gap.last - gap.first + 1
            self.missing += count
            which = f"{gap.first} is" if count == 1 else f"{gap.first} to {gap.last} ({count:,} records) are"
            self.gaps.add(Finding(gap.file, gap.line, f"seq {which} missing before this line"))
