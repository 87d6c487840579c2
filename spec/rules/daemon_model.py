"""What the requests so far call for: the two switches, and the fate of each span."""

from dataclasses import dataclass, field
from typing import Literal

from tailproof.spec.history import Json, WireSpan
from tailproof.spec.rules.daemon_terms import LIMITS, MAX_QUERY_LIMIT, SESSION_NAMES, is_valid, number_of
from tailproof.spec.rules.old_judge import Judge

Fate = Literal["open", "recorded", "gated", "invalid", "refused", "late"]


@dataclass
class Moment:
    """When a request was handled: after it was sent, and before its reply."""

    earliest: float
    latest: float = float("inf")


@dataclass(eq=False)
class Entry:
    """A span that the runner made, and what has been seen of it."""

    number: int
    given: Json  # name, merged metadata, status, and any operation; for a sample also durationMs
    fate: Fate
    started: Moment
    ended: Moment
    starting: Json  # the metadata at its start
    turn: "Entry | None" = None
    free_ids: bool = False  # the book leaves its parent and trace open
    ends: int = 0  # how often it has been ended
    switches: tuple[object, ...] = ()  # at its start and its end
    index: int = -1  # among the recorded spans of its instance
    exported: bool = False  # queued for export
    seen: Json | None = None  # in a report or the file
    wire: WireSpan | None = None
    ids: tuple[str, str] | None = None  # of a turn: its trace and span id, perhaps as a child has them

    @property
    def label(self) -> str:
        return f"span {self.number} ({self.given.get('name')})"


@dataclass
class Model:
    """One instance."""

    judge: Judge
    config: Json
    entries: dict[int, Entry]  # of the whole scenario, by number
    setting: bool
    closed: bool = False
    ever_on: bool = False
    recorded: list[Entry] = field(default_factory=list)
    invalid: int = 0
    kinds: dict[str, str] = field(default_factory=dict)  # of the connections
    opted_in: set[str] = field(default_factory=set)
    _gated: tuple[list[object], list[object]] = field(default_factory=lambda: ([], []))  # invalid, valid
    _handles: dict[str, Entry] = field(default_factory=dict)
    _turns: dict[str, list[Entry]] = field(default_factory=dict)  # by turnId, also those that have ended

    @property
    def diagnostics(self) -> bool:
        return bool(self.config.get("daemonWide") or self.opted_in)

    @property
    def untested_gates(self) -> int:
        """Invalid spans that were gated off, in a way that no valid span has shown to work."""
        invalid, valid = self._gated
        return sum(switches not in valid for switches in invalid)

    def limit(self, key: str) -> int:
        return int(self.config.get(key, LIMITS[key]))

    def check_limit(
        self, rule: str, key: str, holds: bool, expected: str, seen: str, *, timing: bool = False
    ) -> bool:
        """A check at which the value of a limit matters. If it is a default, that is put to the test."""
        if key not in self.config:
            self.judge.checks["common.defaults"] += holds
            # Without `limits` there is no other value to try, so the rule's own bug looks the same.
            rule = "common.defaults" if not holds and "limits" in self.judge.setting.features else rule
        return self.judge.check(rule, holds, expected, seen, timing=timing)

    def start(self, event: Json, now: Moment) -> Entry:
        number = number_of(event)
        assert number is not None, "the runner numbers every span"
        starting = event.get("metadata") if isinstance(event.get("metadata"), dict) else {}
        assert starting is not None
        given: Json = {key: event[key] for key in ("name", "operation", "durationMs") if key in event}
        live = self.diagnostics or (self.setting and event.get("name") in SESSION_NAMES)
        entry = Entry(
            number, {**given, "metadata": starting}, "open" if live else "gated", now, now, starting
        )
        entry.switches = (event.get("name"), self.diagnostics, self.setting)
        self.entries[number] = entry
        if "span" in event:
            self._handles[event["span"]] = entry
        if "turnId" in starting:
            self._join_turn(entry)
        ids = {key: starting[key] for key in ("sessionId", "turnId") if key in starting}
        entry.free_ids |= not is_valid(ids, "metadata")
        return entry

    def _join_turn(self, entry: Entry) -> None:
        namesakes = self._turns.setdefault(str(entry.starting["turnId"]), [])
        running = [turn for turn in namesakes if "status" not in turn.given]
        if running:
            entry.turn = turn = running[-1]
            shared = len(running) > 1 or turn.turn is not None or any(t.turn is turn for t in namesakes)
            entry.free_ids = shared or turn.fate != "open" or not is_valid(turn.starting, "metadata")
        if namesakes and entry.given.get("durationMs"):  # a sample that started before it was received
            entry.free_ids = True
        if entry.given.get("name") == "session.turn":
            namesakes.append(entry)

    def end(self, entry: Entry | str, outcome: Json, now: Moment) -> None:
        entry = self._handles[entry] if isinstance(entry, str) else entry
        entry.ends += 1
        if entry.ends > 1:
            return
        entry.switches += (self.diagnostics, self.setting)
        entry.ended = now
        entry.given["status"] = outcome["status"]
        entry.given["metadata"] = {**entry.starting, **outcome.get("metadata", {})}
        if self.closed:
            entry.fate = "late"
        elif entry.fate != "open" or not (self.diagnostics or self.setting):
            entry.fate = "gated"
            self._gated[is_valid(entry.given["metadata"], "metadata")].append(entry.switches)
        elif not is_valid(entry.given["metadata"], "metadata"):
            entry.fate = "invalid"
            self.invalid += 1
        else:
            entry.fate, entry.index = "recorded", len(self.recorded)
            entry.exported = self.setting and "endpoint" in self.config
            self.recorded.append(entry)

    def refusals(self, conn: str, command: Json) -> set[str]:
        """The codes that a command may get. None of them means that it is carried out."""
        kind, limit = self.kinds[conn], command.get("limit", 1)
        allowed = {
            "trace.configure": kind == "local",
            "trace.record": conn in self.opted_in,
            "settings.set": kind != "remote-read-only",
        }.get(command["type"], True)
        valid = type(limit) is int and 1 <= limit <= MAX_QUERY_LIMIT
        valid &= "sample" not in command or is_valid(command["sample"], "sample")
        return {code for code, ok in (("forbidden", allowed), ("invalid_command", valid)) if not ok}
