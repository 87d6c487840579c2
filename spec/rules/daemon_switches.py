"""Follows the two switches from instance to instance, and judges what reports say of them."""

from tailproof.spec.history import Json
from tailproof.spec.rules.daemon_model import Model
from tailproof.spec.rules.daemon_terms import show
from tailproof.spec.rules.old_judge import Judge


class Switches:
    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.suspect: str | None = None  # the rule under which a switch has been found wrong
        self._control = "control" in judge.setting.features
        self._stored: bool | None = False  # what the next instance finds; None if it may be either
        self._unknown = False  # the instance's setting is to be learnt from its first report
        self._unsaved = False  # it was changed, and a kill may come before it is stored
        self._storage_hit = False  # a fault may have kept it from being stored or read
        self._had_opt_in = False
        self._started_off = False  # an instance has come up with diagnostics off, so it can
        self._last = "open"  # what has changed last: open, opt-in or setting

    def at_open(self, config: Json) -> bool:
        self._unknown, self._last, self.suspect = self._stored is None, "open", None
        return bool(self._stored)

    def apply(self, model: Model, op: str, fields: Json) -> None:
        """A request that is to be carried out."""
        command = fields.get("command", {})
        if op == "connect":
            model.kinds[fields["conn"]] = fields["kind"]
        elif op == "disconnect" or "enabled" in command:
            (model.opted_in.add if command.get("enabled") else model.opted_in.discard)(fields["conn"])
            self._had_opt_in |= bool(model.opted_in)
            self._last = "opt-in"
        elif op == "setting" or "experimental" in command:
            model.setting = command.get("experimental", fields)["openTelemetry"]
            kept = self._control and not self._storage_hit
            self._stored, self._unsaved, self._last = model.setting if kept else None, True, "setting"
            self._unknown = False
        model.ever_on |= model.diagnostics or model.setting

    def doubt_storage(self) -> None:
        self._storage_hit = True
        if self._last == "open":
            self._unknown = self._stored is not False
        if self._unsaved or self._stored:
            self._stored = None

    def on_rest(self, *, obstructed: bool) -> None:
        self._unsaved, self._storage_hit = False, obstructed

    def on_gone(self) -> None:
        if self._unsaved:
            self._stored = None

    def judge_report(self, model: Model, report: Json) -> str | None:
        """Returns the rule that explains it, if spans are now gated wrongly."""
        setting, enabled = report.get("openTelemetry"), report.get("enabled")
        if self._unknown and isinstance(setting, bool):
            model.setting, self._unknown = setting, False
            model.ever_on |= setting
        self._check("daemon.setting", "openTelemetry", setting, model.setting)
        rule = {"opt-in": "daemon.access", "setting": "daemon.setting", "open": "daemon.setting"}[self._last]
        if self._last == "open" and not (self._started_off and (self._had_opt_in or model.setting)):
            rule = "daemon.gating" if "daemonWide" in model.config else "common.defaults"
            self._started_off |= enabled is False
        elif model.config.get("daemonWide"):
            rule = "daemon.gating"
        self._check(rule, "enabled", enabled, model.diagnostics)
        exporter = "loopback" if "endpoint" in model.config else "off"
        if report.get("exporter") != exporter:
            self.judge.fail(
                "daemon.gating", f"exporter {exporter!r}", f"exporter {show(report.get('exporter'))}"
            )
        return self.suspect

    def _check(self, rule: str, field: str, seen: object, expected: bool) -> None:
        if not self._control and rule != "common.defaults":
            rule = "daemon.gating"
        cause = {"open": "open", "opt-in": "a change of opt-in", "setting": "a change of the setting"}[
            self._last
        ]
        wanted = f"{field} {show(expected)} after {cause}"
        if not self.judge.check(self.suspect or rule, seen is expected, wanted, f"{field} {show(seen)}"):
            self.suspect = self.suspect or rule
