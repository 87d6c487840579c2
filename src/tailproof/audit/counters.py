"""Finds out what `seq` counts: the records of a whole log, of each process, or of each session.

All three readings are followed. A counter is shared if it mostly goes on by one where the writer changes.
"""

from copy import deepcopy

from tailproof.audit.findings import Audit
from tailproof.audit.sequence import Sequence, seq_of
from tailproof.spec.history import Json

_PROCESS_KEYS = ("pid", "process", "host", "hostname")
_SESSION_KEYS = ("sessionId", "session_id")


def _named_by(value: Json, keys: tuple[str, ...]) -> str:
    names = [value[key] for key in keys if isinstance(value.get(key), str | int)]
    return str(names)[:200] if names else ""


class Counters:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._first_writer: tuple[str, str] | None = None
        # Until a second writer shows, the three readings are one.
        self._whole = self._by_process = self._by_session = Sequence()

    def see(
        self, number: int, value: Json, time: float | None = None, fingerprint: int | None = None
    ) -> None:
        """Without a fingerprint of the record, only gaps are looked for."""
        if (seq := seq_of(value)) is None:
            return
        writer = _named_by(value, _PROCESS_KEYS), _named_by(value, _SESSION_KEYS)
        first = self._first_writer = self._first_writer or writer
        if writer != first and self._by_session is self._whole:
            self._by_process, self._by_session = deepcopy(self._whole), deepcopy(self._whole)
        # The first writer has no name, as that is how its records were seen while it was the only one.
        process, session = (name if name != own else "" for name, own in zip(writer, first, strict=True))
        record = (self._audit.path, number, seq, time, fingerprint)
        self._whole.see("", process, *record)
        if self._by_session is not self._whole:
            self._by_process.see(process, session, *record)
            self._by_session.see(process + session, "", *record)

    def interrupt(self) -> None:
        """What is missing here is accounted for, so the next record begins a new count."""
        for sequence in self._whole, self._by_process, self._by_session:
            sequence.interrupt()

    def continues_with(self, value: Json) -> bool:
        """Whether the record has the number after the one before it."""
        return self._whole.expects(seq_of(value))

    def finish(self) -> None:
        if not self._by_process.is_shared:
            self._by_session.report_to(self._audit)
        else:
            (self._whole if self._whole.is_shared else self._by_process).report_to(self._audit)
