"""What the stored results say about a logger, read beside what its manifest says that it promises."""

from dataclasses import dataclass
from enum import Enum

from checks import CHECKS, RESULTS, confirmations, stored

from tailproof.loggers.manifest import find
from tailproof.spec.book import HAZARDS, Rule, rules_of
from tailproof.spec.history import Json

# The plain MUSTs of these concerns. Those of an exporter are about delivery, and all others about faults.
SIZE = {"rotating.cap", "rotating.keep", "rotating.total"}
RECORDS = {"common.whole-lines", "rotating.newest", "rotating.closed", "rotating.marker"}
TIME = {"rotating.period", "rotating.early", "rotating.age", "rotating.expiry", "rotating.prompt-expiry"}
CONCERNS = ["size", "time", "records", "faults", "delivery", "hardening", *HAZARDS]

# These apply only to some designs, so it leaves no gap if one was never exercised.
CONDITIONAL = {
    "common.ledger",
    "rotating.total",
    "rotating.atomic",
    "rotating.marker",
    "rotating.archives",
    "peers.counts",
    "power.durable",
    "threads.counts",
    "threads.flush",
    "clock.period",
    "exporter.retries",
    *TIME,
    *(f"rotating.{rule}" for rule in ("apart", "confined", "isolation", "descriptors")),
}


class State(Enum):
    """The worst comes first, and speaks for a concern."""

    BROKEN = "broken"
    UNPROMISED = "fails, not promised"
    HIDDEN = "hidden"
    NO_VERDICT = "no verdict"
    UNTRIED = "untried"
    KEPT = "kept"
    NOT_APPLICABLE = "does not apply"


@dataclass(frozen=True)
class Entry:
    rule: Rule
    state: State
    found: Json  # what the check stored about the rule
    confirmed: str | None  # what a script saw without tailproof
    excuse: str | None  # why a failure is no broken promise

    @property
    def fails(self) -> bool:
        return self.state in (State.BROKEN, State.UNPROMISED)

    @property
    def is_unconfirmed(self) -> bool:
        return self.fails and self.rule.level == "MUST" and not self.confirmed


def concern_of(rule: Rule, profile: str) -> str:
    if rule.hazard:
        return rule.hazard
    if rule.level == "SHOULD":
        return "hardening"
    if profile == "exporter":
        return "delivery"
    concerns = {"size": SIZE, "time": TIME, "records": RECORDS}
    return next((concern for concern, rules in concerns.items() if rule.id in rules), "faults")


def lacks_evidence(summary: Json) -> bool:
    """A check is also incomplete if one rule was hidden. That casts no doubt on the other rules."""
    hidden = [rule for rule, found in summary["rules"].items() if "hiddenBy" in found]
    return "incomplete" in summary and str(summary["incomplete"]).partition(" ")[0] not in hidden


def measured() -> list[str]:
    return sorted(path.parent.name for path in RESULTS.glob("*/summary-plain.json"))


class Standing:
    def __init__(self, name: str) -> None:
        self.name, self.logger = name, find(name)
        self.checks = {check: summary for check in CHECKS if (summary := stored(name, check))}
        self._confirmed = confirmations(name)
        self.entries = [self._entry(rule) for rule in rules_of(self.logger.profile, HAZARDS)]

    @property
    def title(self) -> str:
        return str(self.checks["plain"]["name"])

    def entries_of(self, concern: str) -> list[Entry]:
        return [entry for entry in self.entries if concern_of(entry.rule, self.logger.profile) == concern]

    def sweep_of(self, concern: str) -> Json | None:
        sweeps = {
            name: sweep for summary in self.checks.values() for name, sweep in summary["sweeps"].items()
        }
        return sweeps.get(concern if concern in HAZARDS else "plain")

    def _entry(self, rule: Rule) -> Entry:
        summary = next((each for each in self.checks.values() if rule.id in each["rules"]), {})
        found = summary["rules"][rule.id] if summary else {}
        confirmed, excuse = self._confirmed.get(rule.id), self._excuse(rule)
        if found.get("verdict") == "fail" or confirmed:
            state = State.UNPROMISED if excuse else State.BROKEN
        elif "hiddenBy" in found:
            state = State.HIDDEN
        elif found.get("verdict") != "pass":
            state = State.NOT_APPLICABLE if self._may_not_apply(rule) else State.UNTRIED
        elif lacks_evidence(summary) or summary["skipped"]:
            state = State.NO_VERDICT
        else:
            state = State.KEPT
        return Entry(rule, state, found, confirmed, excuse)

    def _excuse(self, rule: Rule) -> str | None:
        manifest = self.logger.manifest
        if reason := manifest.get("unpromised", {}).get(rule.id):
            return str(reason)
        if rule.hazard and rule.hazard not in manifest.get("hazards", {}):
            return f"Its documents do not say that it survives the hazard `{rule.hazard}`."
        return "A SHOULD is hardening." if rule.level == "SHOULD" else None

    def _may_not_apply(self, rule: Rule) -> bool:
        declares = self.logger.declares
        if rule.id == "rotating.recovers":
            return set(declares["onFault"].values()) == {"stop"}
        if rule.id.endswith(".cap"):
            return bool(declares["cap"] == "none")
        if rule.id.endswith((".keep", ".newest")):
            return "total" in declares or declares["retention"] in ("age", "none")
        return rule.id in CONDITIONAL
