"""What the observer of `power` needs to know of each profile."""

from tailproof.hazards.power.rules.formats import (
    DaemonFormat,
    Format,
    MirrorFormat,
    RotatingFormat,
    SinkFormat,
)
from tailproof.hazards.power.rules.observer import MOST_ADDED_BYTES, PowerObserver
from tailproof.spec.history import Files, Record, Request
from tailproof.spec.lines import encode
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.daemon.terms import limit_in_force
from tailproof.spec.rules.mirror.observer import MirrorObserver
from tailproof.spec.rules.mirror.terms import DEFAULTS
from tailproof.spec.rules.rotating.ages import too_young
from tailproof.spec.rules.rotating.observer import RotatingObserver
from tailproof.spec.rules.sessions.log import SessionLog
from tailproof.spec.rules.sink.content import NO_FILE, SUFFIX
from tailproof.spec.rules.sink.observer import DEFAULT_CAP, SAFE_SESSION, SinkObserver

LARGEST_SEAM_BYTES = 512


class SinkPowerObserver(PowerObserver[SinkObserver]):
    cap_rule, keeping_rule, storing_rule = "sink.cap", "sink.tail", "sink.resume"

    def new_format(self) -> Format:
        return SinkFormat()

    def cap_in_force(self) -> int:
        return int(self.observer.config.get("maxBytes", DEFAULT_CAP))

    def must_store(self, request: Request) -> int | None:
        """As `sink.tail` has it: in a roomy file, an event of at most half the cap."""
        (event,) = request.fields["events"]
        file = self.promises.storage.live.get(event["sessionId"] + SUFFIX, NO_FILE)
        first_line = file.data.partition(b"\n")[0]
        header = len(first_line) + 1 if b"session_started" in first_line else 0
        fits = max(len(encode(event)), header + LARGEST_SEAM_BYTES) <= self.cap_in_force() // 2
        return event["n"] if fits and SAFE_SESSION.fullmatch(event["sessionId"]) else None


class MirrorPowerObserver(PowerObserver[MirrorObserver]):
    cap_rule, keeping_rule, storing_rule = "mirror.cap", "mirror.rotation", "mirror.accepts"
    _closed = False

    def new_format(self) -> Format:
        return MirrorFormat()

    def cap_in_force(self) -> int:
        return int((DEFAULTS | self.observer.config)["maxFileBytes"])

    def pass_on_after_a_loss(self, record: Record) -> None:
        super().pass_on_after_a_loss(record)
        if isinstance(record, Request) and record.op in ("open", "close"):
            self._closed = record.op == "close"

    def must_store(self, request: Request) -> int | None:
        """One that neither the cap nor the bound can make a drop."""
        event = request.fields["events"][-1]
        fits = len(encode(event)) + MOST_ADDED_BYTES <= self.cap_in_force()
        queued = self.bytes_handed_in <= (DEFAULTS | self.observer.config)["maxQueuedBytes"]
        return event["n"] if fits and queued and not self._closed else None


class DaemonPowerObserver(PowerObserver[DaemonObserver]):
    cap_rule, keeping_rule, storing_rule = "daemon.cap", "daemon.cap", "daemon.gating"
    _newly_recorded = False

    def new_format(self) -> Format:
        return DaemonFormat()

    def cap_in_force(self) -> int:
        return limit_in_force("maxBytes", self.observer.config, self.observer.setting.features)

    def pass_on_after_a_loss(self, record: Record) -> None:
        if isinstance(record, Request):  # so that the model knows which spans are recorded
            recorded = len(self.observer.model.recorded)
            self.observer.on_request(record)
            self._newly_recorded = len(self.observer.model.recorded) > recorded
        else:
            super().pass_on_after_a_loss(record)

    def must_store(self, request: Request) -> int | None:
        """The setting may have gone with the power, so only `daemonWide` is sure to hold."""
        if not (self._newly_recorded and self.observer.config.get("daemonWide")):
            return None
        span = self.observer.model.recorded[-1]
        plain = all(file.kind == "file" for file in self.promises.storage.live.values())
        fits = len(encode(span.given)) + MOST_ADDED_BYTES <= self.cap_in_force()
        return span.number if plain and fits else None


class RotatingPowerObserver(PowerObserver[RotatingObserver]):
    """The profile's own observer can read any damage, so it goes on to judge the cap and the recovery."""

    keeping_rule = "rotating.newest"

    def new_format(self) -> Format:
        return RotatingFormat(self.observer.setting.declares)

    def cap_in_force(self) -> int:
        return int(self.observer.config["maxBytes"])

    def pass_on_after_a_loss(self, record: Record) -> None:
        self.forward(record)

    def tell_of_growth(self, name: str, size: int) -> None:
        pass

    def reported_nothing(self) -> bool:
        instance = self.observer.log.instance
        return instance.errors_current and not instance.reported

    def may_remove(self, gone: set[int], remaining: set[int], files: Files) -> bool:
        """A logger may make room when it starts, by removing as many of its oldest records as at any time."""
        declared = self.observer.log.declared
        if isinstance(log := self.observer.log, SessionLog):
            return not any(log.wrong_loss(log.session_of(log.records[number - 1])) for number in gone)
        if declared.retention == "age":
            gone = {each.number for each in too_young(log, (log.records[number - 1] for number in gone))}
            if not (gone and declared.total):
                return not gone
        elif declared.retention != "directory":
            return declared.retention == "instance"
        if declared.trims:
            enough_left = bool(remaining)
        elif declared.total:
            enough_left = not self.observer.log.is_far_below_total(spare_files=1)
        else:
            enough_left = sum(map(self.format.is_log, files)) >= self.observer.log.instance.keep - 1
        return enough_left and max(gone) <= min(remaining, default=max(gone))
