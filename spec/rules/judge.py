"""A judge folds a history into verdicts.

It hands each record to the profile's observer, shows each moment that the observer tells of to the
checkers for such moments, and keeps the score. It sees nothing but the history.

Under a hazard the profile's own checkers go on looking. What they find after the hazard has struck
is charged to a rule of the hazard, unless the scenario breaks their own rule without the hazard too.
A rule that the hazard gives no new name is not judged from then on.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Generic, TypeVar

from tailproof.spec.book import HAZARDS
from tailproof.spec.history import Record, Setting
from tailproof.spec.rules import common
from tailproof.spec.rules.checks import Checker, Failure, Hidden
from tailproof.spec.rules.observer import Observer

ObserverT = TypeVar("ObserverT", bound=Observer, covariant=True)


class Rules(Generic[ObserverT]):
    """The rules of one profile as code. The common checkers come with it."""

    def __init__(
        self,
        observer: type[ObserverT],
        *modules: Iterable[Checker],
        faultless: tuple[str, ...] = (),
        renamed: Mapping[str, str] | None = None,
    ) -> None:
        self.observer = observer
        # Rules that apply only without a fault. One explains a failure only if it fails in the same steps.
        self.faultless = faultless
        # Once a hazard has struck, what these rules find counts for the hazard's rule of the other name.
        self.renamed = renamed or {}
        self.modules = modules
        self.checkers: dict[type, list[Checker]] = {}
        for module in common.checkers, *modules:
            for checker in module:
                self.checkers.setdefault(checker.moment, []).append(checker)


class Judge(Generic[ObserverT]):
    def __init__(self, rules: Rules[ObserverT], setting: Setting) -> None:
        self.checks: Counter[str] = Counter()  # how often each rule's precondition was met
        self.failures: dict[str, Failure] = {}
        self.hidden: dict[str, str] = {}  # rules that could not be judged, and the broken rule that hid each
        self.faultless_rules = rules.faultless
        self._checkers, self._renamed = rules.checkers, rules.renamed
        self.observer = rules.observer(setting, self._check)

    def see(self, record: Record) -> None:
        if not self.observer.gave_up:
            self.observer.see(record)

    def _check(self, moment: object) -> None:
        for checker in self._checkers[type(moment)]:  # a moment that no rule looks at is a mistake
            rule = checker.rule
            if self.observer.hazard_struck:
                rule = self._renamed.get(rule, rule)
                if rule.partition(".")[0] not in HAZARDS:
                    continue
            for check in checker.look(moment):
                if isinstance(check, Hidden):
                    self.hidden.setdefault(rule, check.by)
                    continue
                self.checks[rule] += 1
                if not check.holds and rule not in self.failures:
                    step, unless = self.observer.step, check.unless if rule == checker.rule else checker.rule
                    self.failures[rule] = Failure(
                        rule, step, check.expected, check.seen, check.timing, unless
                    )
