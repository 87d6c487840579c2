"""Accounts for every event of a mirror's instance, after the fact.

From outside, nothing says at `emit` whether a line was accepted. So at each rest the lines written since
the last one are laid beside the events emitted. An event with no line was dropped, and the sizes at that
point say whether it might be. The markers and rotations that had to follow are then known exactly.

A failure leaves a gap, in which an event with no line may have been lost instead. From there the account
keeps only bounds on the drops, until a rotation marker makes it exact again.
"""

from collections import Counter
from enum import Enum, auto

from tailproof.spec.history import Json
from tailproof.spec.lines import encode
from tailproof.spec.rules.mirror import moments
from tailproof.spec.rules.mirror.files import Event, Gap, Generation, Line
from tailproof.spec.rules.mirror.instance import Instance
from tailproof.spec.rules.mirror.terms import (
    LARGEST_MARKER,
    ROTATED,
    Drops,
    drop_marker,
    drops_in,
    rotation_marker,
)
from tailproof.spec.rules.observer import Observer


class Knowledge(Enum):
    EXACT = auto()
    BOUNDS = auto()  # the mirror must go on, so its next rotation marker tells where it stands
    MAY_BE_OFF = auto()  # only bounds, for good


class Account:
    def __init__(self, observer: Observer, instance: Instance) -> None:
        self._observer, self._tell = observer, observer.tell
        self._trail, self._events, self._outage = instance.trail, instance.events, instance.outage
        self._conditions = instance.conditions
        self._cap, self._bound = instance.conditions.cap, instance.conditions.bound
        self.cursor = len(self._events)  # the first event not yet accounted for
        self._file = file = self._trail.current  # that took the last line
        # Its size to the mirror, which may keep, remove or end an inherited fragment.
        self._sizes = {file.size, file.size - file.fragment, file.size + bool(file.fragment)}
        self._knowledge = Knowledge.EXACT
        self._least = self._most = Drops()
        self._owed = False  # there are drops that no marker before a line has told of
        self._markers: list[Json] = []  # since the last event's line
        self._just_dropped: list[Event] = []  # likewise
        self._accepted: Counter[Generation | None] = Counter()  # bytes since the last rest; None is a gap
        self._gaps: list[Generation] = []  # since the last rest
        self._unfinished = 0  # the first generation that may have lines to account for
        self._all_counted = True  # the stats have a drop for each event that has no line
        self._newest_taken = -1  # the index of the last event that has reached a write

    @property
    def _exact(self) -> bool:
        return self._knowledge is Knowledge.EXACT

    def _lose_track(self, *, may_be_off: bool = False) -> None:
        if may_be_off:
            self._knowledge = Knowledge.MAY_BE_OFF
        elif self._exact:
            self._knowledge = Knowledge.BOUNDS

    def settle(self, stats: Json | None, *, closing: bool = False, killed: bool = False) -> None:
        """Tell of all that has happened since the last call."""
        told = drops_in(stats or {})
        missing = sum(not (event.late or event.stored) for event in self._events[self.cursor :])
        taken = (
            event.index for event in reversed(self._events[self.cursor :]) if event.offered or event.stored
        )
        self._newest_taken = next(taken, -1)
        self._all_counted = not told or told.events >= self._least.events + missing
        for generation in self._trail.generations[self._unfinished :]:
            self._go_through(generation, killed=killed)
        if self._outage.may_go_off and any(not event.late for event in self._events[self.cursor :]):
            self._lose_track(may_be_off=True)
        self._skip_to(len(self._events))
        self._end(closing=closing)
        if told:
            self._tell_drops("stats", told, unless=None if self._exact else "mirror.accepts")
        if stats is not None:
            all_seen = self._observer.setting.sees_calls or not self._observer.instance_faulted
            self._tell(moments.StatsRead(stats, self._trail.renames if all_seen else None))
        self._unfinished = len(self._trail.generations) - 1
        self._accepted, self._gaps = Counter(), []

    def _go_through(self, generation: Generation, *, killed: bool) -> None:
        if generation.remainder or killed:
            generation.unjudged.append(Gap(may_be_off=generation.failed_as_current or killed))
        while generation.unjudged:
            entry = generation.unjudged.popleft()
            if isinstance(entry, Gap):
                self._enter_gap(generation, entry, killed=killed)
            elif entry.event:
                self._stored(generation, entry, entry.event)
            elif entry.marker:
                self._markers.append(entry.marker)

    def _tell_drops(self, source: str, told: Drops, unless: str | None) -> None:
        if self._conditions.old_file_failed:  # a mirror that this has turned off counts no further drop
            unless = "mirror.isolation"
        self._tell(moments.DropsTold(source, told, self._least, self._most, unless))

    def _owed_markers(self) -> list[Json]:
        return [drop_marker(self._least)] if self._owed else []

    def _owed_bytes(self) -> int:
        return len(encode(drop_marker(self._least))) if self._owed else 0

    # Events that have no line.

    def _skip_to(self, index: int) -> None:
        for event in self._events[self.cursor : index]:
            if event.stored and self._observer.faulted:  # its line is still to come, out of turn
                self._lose_track(may_be_off=True)
            elif not event.late:
                (self._dropped if self._exact else self._dropped_or_lost)(event)
        self.cursor = max(self.cursor, index)

    def _missing(self, event: Event) -> moments.Missing:
        in_place = self._owed_bytes() + event.size
        write = max(
            in_place
            if size + in_place <= self._cap
            else len(encode(rotation_marker(size, self._file.number + 1, self._least))) + event.size
            for size in self._sizes
        )
        return moments.Missing(self._conditions, event, write, self._queued(event), self._all_counted)

    def _queued(self, event: Event) -> int:
        """The most that the mirror may believe to be unwritten."""
        queued = self._accepted.total() + (len(self._sizes) > 1)
        freed = (gap.given_up_at is not None and gap.given_up_at <= event.index for gap in self._gaps)
        if self._gaps and all(freed):
            queued -= sum(self._accepted[each] for each in {None, *self._gaps})
        return queued

    def _dropped(self, event: Event) -> None:
        missing = self._missing(event)
        self._tell(missing)
        if missing.vanished:
            # The stats cannot tell which events they leave out, so later counts are not held against it.
            self._most = self._most.plus(event.size)
            self._lose_track(may_be_off=True)
        else:
            self._least = self._most = self._least.plus(event.size)
            self._owed = True
            self._just_dropped.append(event)

    def _dropped_or_lost(self, event: Event) -> None:
        if self._outage.ignores(event.index):
            return
        largest = event.size + LARGEST_MARKER
        if largest > min(self._cap, self._bound - self._accepted.total()):
            self._most = self._most.plus(event.size)
        if event.size <= min(self._cap, self._bound):
            self._accepted[None] += largest
        elif event.before_any_fault and not event.offered and event.index < self._newest_taken:
            # It was passed over. Otherwise it may have been accepted, wrongly, and lost with the file.
            self._least = self._least.plus(event.size)

    def _enter_gap(self, generation: Generation, gap: Gap, *, killed: bool) -> None:
        if self._exact and generation is not self._file and not killed:
            self._look_for_an_abandoned_line()
        self._lose_track(may_be_off=gap.may_be_off)
        self._markers = []
        self._gaps.append(generation)

    def _look_for_an_abandoned_line(self) -> None:
        event = self._events[self.cursor] if self.cursor < len(self._events) else None
        if event and event.before_any_fault and not event.stored and not self._file.failed:
            fits_in_place = self._file.size + event.size + LARGEST_MARKER <= self._cap
            self._tell(moments.Abandoned(event, had_room=fits_in_place and self._missing(event).fits))

    # Events that have one.

    def _stored(self, generation: Generation, line: Line, event: Event) -> None:
        if event.index < self.cursor:
            self._tell(moments.StoredOutOfTurn(event, self.cursor, self._observer.faulted))
            if not self._observer.faulted:
                self._observer.gave_up = "events were stored out of order"
            return
        self._skip_to(event.index)
        if not self._exact:
            self._try_to_resume(generation)
        elif generation is not self._file:
            self._rotated_for(generation, event)
        elif self._owed or self._markers:
            self._tell(moments.MarkersDue(self._markers, self._owed_markers(), event))
        if self._exact:
            self._tell(moments.Accepted(self._conditions))
        marker_bytes = sum(len(encode(marker)) for marker in self._markers)
        self._accepted[generation] += marker_bytes + event.size + line.after_fragment
        self._file, self._sizes, self.cursor = generation, {line.end}, event.index + 1
        self._owed, self._markers, self._just_dropped = False, [], []

    def _rotated_for(self, fresh: Generation, event: Event | None) -> None:
        """Without an event, the rotation can only have been for the marker at `close`."""
        old = self._file
        in_time = fresh.number <= old.number + 1 and (not event or event.index < fresh.emitted_before)
        write = self._owed_bytes() + (event.size if event else 0)
        if not self._tell_rotation(fresh, write if in_time else None).needed:
            self._lose_track()
            return
        told_size = next(
            (each.get("rotatedBytes") for each in self._markers if each["kind"] == ROTATED), None
        )
        ended = bool(old.fragment) and told_size == old.size + 1  # with the newline that it was due
        true_marker = rotation_marker(old.size + ended, fresh.number, self._least)
        self._tell(moments.FreshFileBegun(self._markers, true_marker))

    def _tell_rotation(self, fresh: Generation, write: int | None) -> moments.Rotated:
        old = self._file
        fullest = max(*self._sizes, old.size + bool(old.fragment))
        dropped = [event for event in self._just_dropped if event.index < fresh.emitted_before]
        rotated = moments.Rotated(self._conditions, old.size, fullest, write, dropped)
        self._tell(rotated)
        return rotated

    def _try_to_resume(self, generation: Generation) -> None:
        marker = self._markers[0] if len(self._markers) == 1 and generation is not self._file else {}
        told = drops_in(marker)
        if told and marker["kind"] == ROTATED and self._knowledge is Knowledge.BOUNDS:
            self._tell_drops("a rotation marker", told, unless="mirror.drop-marker")
            self._least = self._most = told
            self._knowledge = Knowledge.EXACT

    # The end of the lines.

    def _end(self, *, closing: bool) -> None:
        if self._trail.current is not self._file:
            self._end_in_a_fresh_file(self._trail.current, closing=closing)
        elif self._exact:
            if self._just_dropped:
                self._tell(moments.DroppedInPlace())
            if closing and (self._markers or self._last_marker_is_due()):
                self._tell(moments.MarkersDue(self._markers, self._owed_markers(), None))
        if closing:
            self._markers, self._owed = [], False

    def _last_marker_is_due(self) -> bool:
        size = self._owed_bytes()
        fits = max(self._sizes) + size <= self._cap and size + (len(self._sizes) > 1) <= self._bound
        return self._owed and fits and not self._outage.may_go_off

    def _end_in_a_fresh_file(self, fresh: Generation, *, closing: bool) -> None:
        if self._exact and closing and self._owed and self._markers:
            self._rotated_for(fresh, None)
        elif self._exact:
            self._tell_rotation(fresh, None)
        elif self._knowledge is Knowledge.BOUNDS and fresh not in self._gaps and not self._markers:
            self._tell(moments.FreshFileLeftEmpty(self._conditions))
        self._file, self._sizes = fresh, {fresh.size}
        self._lose_track()
