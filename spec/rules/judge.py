"""A judge turns a history into verdicts.

It hands each record to the observers. They report *moments*, events that a rule speaks of, such as a file
growing. The judge shows each moment to the checkers for its class, and counts checks and failures. It sees
nothing but the history.

Once a hazard has *struck*, that is, really affected the writer, only that hazard's rules are judged. They
include the profile's rules that the hazard renames. Where two have struck, the later in `hazards` decides.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Generic

from tailproof.spec.history import Record, Setting, Stepped
from tailproof.spec.listener import Listener
from tailproof.spec.rules import common
from tailproof.spec.rules.checks import Checker, Failure, Hidden
from tailproof.spec.rules.hazard import HazardObserver, ObserverT


class Rules(Generic[ObserverT]):
    """The rules of one profile as code. The common checkers come with it."""

    def __init__(
        self, observer: type[ObserverT], *modules: Iterable[Checker], faultless: tuple[str, ...] = ()
    ) -> None:
        self.observer = observer
        self.checkers = [checker for module in (common.checkers, *modules) for checker in module]
        # Rules that apply only without a fault. One explains a failure only if it fails in the same steps.
        self.faultless = faultless


class Judge(Generic[ObserverT]):
    def __init__(
        self, rules: Rules[ObserverT], setting: Setting, hazards: Sequence[type[HazardObserver[Any]]] = ()
    ) -> None:
        self.checks: Counter[str] = Counter()  # how often each rule's precondition was met
        self.failures: dict[str, Failure] = {}
        self.hidden: dict[str, str] = {}  # rules that could not be judged, and the broken rule that hid each
        self.faultless_rules = rules.faultless
        self.struck: set[str] = set()  # the names of hazards
        self.hazards: dict[str, HazardObserver[Any]] = {}  # by name, in the order given
        self.observer = rules.observer(setting, self._check_if_admitted if hazards else self._check)
        self._checkers: dict[type, list[Checker]] = {}  # by the class of their moments
        for checker in [*rules.checkers, *(each for hazard in hazards for each in hazard.checkers)]:
            self._checkers.setdefault(checker.moment, []).append(checker)
        self.needs_looks = self.observer.needs_looks or any(hazard.needs_looks for hazard in hazards)
        self._step = 0
        self._first: Listener = self.observer
        for hazard in hazards:
            self._first = self.hazards[hazard.hazard] = hazard(
                self.observer, self._first, self._check, self.struck
            )

    def see(self, record: Record) -> None:
        if not self.observer.gave_up:
            if isinstance(record, Stepped):
                self._step = record.index
            self._first.see(record)

    def _check_if_admitted(self, moment: object) -> None:
        if all(hazard.admits(moment) for hazard in self.hazards.values()):
            self._check(moment)

    def _check(self, moment: object) -> None:
        for checker in self._checkers[type(moment)]:  # a moment that no rule looks at is a mistake
            if not (rule := self._charged_to(checker.rule) if self.struck else checker.rule):
                continue
            for check in checker.look(moment):
                if isinstance(check, Hidden):
                    self.hidden.setdefault(rule, check.by)
                    continue
                self.checks[rule] += 1
                if not check.holds and rule not in self.failures:
                    unless = check.unless if rule == checker.rule else checker.rule
                    seen = check.seen + (self.observer.timer_hint if check.awaits_timers else "")
                    calls = tuple(line for each in self.hazards.values() for line in each.calls_for_report())
                    self.failures[rule] = Failure(
                        rule, self._step, check.expected, seen, check.timing, unless, calls
                    )

    def _charged_to(self, rule: str) -> str | None:
        """The id under which a rule is judged after a hazard has struck, or None if it no longer is."""
        deciding = next(each for each in reversed(self.hazards.values()) if each.has_struck)
        rule = deciding.renamed.get(rule, rule)
        return rule if rule.startswith(deciding.hazard + ".") else None
