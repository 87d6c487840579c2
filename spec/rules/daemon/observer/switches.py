"""Follows the two switches from instance to instance.

The setting is stored, so an instance starts with that of the one before. A kill or a fault can keep
it from being stored or read. Then either value is right, and the first report says which it is.
"""

from enum import Enum

from tailproof.spec.history import Json
from tailproof.spec.rules.daemon.model import Cause, Model
from tailproof.spec.rules.daemon.moments.replies import ExporterReported, SwitchReported
from tailproof.spec.rules.observer import Observer


class Change(Enum):
    OPEN = "open"
    OPT_IN = "a change of opt-in"
    SETTING = "a change of the setting"


class Switches:
    def __init__(self, observer: Observer) -> None:
        self._tell = observer.tell
        self._control = "control" in observer.setting.features
        self._stored: bool | None = False  # what the next instance finds; None if it may be either
        self._unknown = False  # the instance's setting is to be learnt from its first report
        self._unsaved = False  # it was changed, and a kill may come before it is stored
        self._storage_hit = False  # a fault may have kept it from being stored or read
        self._had_opt_in = False
        self._started_off = False  # an instance has come up with diagnostics off, so it can
        self._latest = Change.OPEN

    def at_open(self) -> bool:
        """The setting that the new instance starts with."""
        self._unknown, self._latest = self._stored is None, Change.OPEN
        return bool(self._stored)

    def apply(self, model: Model, op: str, fields: Json) -> None:
        """A request that is to be carried out."""
        command = fields.get("command", {})
        if op == "connect":
            model.kinds[fields["conn"]] = fields["kind"]
        elif op == "disconnect" or "enabled" in command:
            (model.opted_in.add if command.get("enabled") else model.opted_in.discard)(fields["conn"])
            self._had_opt_in |= bool(model.opted_in)
            self._latest = Change.OPT_IN
        elif op == "setting" or "experimental" in command:
            model.setting = command.get("experimental", fields)["openTelemetry"]
            self._stored = model.setting if self._control and not self._storage_hit else None
            self._unsaved, self._unknown, self._latest = True, False, Change.SETTING
        model.ever_on |= model.diagnostics or model.setting

    def doubt_storage(self) -> None:
        self._storage_hit = True
        if self._latest is Change.OPEN:
            self._unknown = self._stored is not False
        if self._unsaved or self._stored:
            self._stored = None

    def on_rest(self, *, obstructed: bool) -> None:
        self._unsaved, self._storage_hit = False, obstructed

    def on_gone(self) -> None:
        if self._unsaved:
            self._stored = None

    def read(self, model: Model, report: Json) -> None:
        setting, enabled = report.get("openTelemetry"), report.get("enabled")
        if self._unknown and isinstance(setting, bool):
            model.setting, self._unknown = setting, False
            model.ever_on |= setting
        self._tell_switch(model, "openTelemetry", setting, model.setting, Cause.SETTING)
        self._tell_switch(model, "enabled", enabled, model.diagnostics, self._cause_of_diagnostics(model))
        self._started_off |= self._latest is Change.OPEN and enabled is False
        self._tell(ExporterReported(report.get("exporter"), "endpoint" in model.config))

    def _cause_of_diagnostics(self, model: Model) -> Cause:
        # If an earlier instance came up off, what was switched on since may have been stored by mistake.
        may_be_stored = self._started_off and (self._had_opt_in or model.setting)
        if self._latest is Change.OPEN and not may_be_stored:
            return Cause.CONFIG if "daemonWide" in model.config else Cause.DEFAULT
        if model.config.get("daemonWide"):
            return Cause.CONFIG
        return Cause.OPT_IN if self._latest is Change.OPT_IN else Cause.SETTING

    def _tell_switch(self, model: Model, field: str, shown: object, position: bool, cause: Cause) -> None:
        if not self._control and cause is not Cause.DEFAULT:
            cause = Cause.CONFIG  # opt-in and a stored setting belong to that feature
        self._tell(SwitchReported(field, shown, position, cause, self._latest.value, model.wrong_switch))
        if shown is not position and not model.wrong_switch:
            model.wrong_switch = cause
