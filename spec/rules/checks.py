"""A rule's code is a checker. It is shown a *moment*, an event in a run, and says whether the rule held."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeVar


@dataclass(slots=True)
class Check:
    """One application of a rule. A report shows `expected` and `seen` apart, so each must be clear alone."""

    holds: bool
    expected: str = ""
    seen: str = ""
    timing: bool = False  # a slow machine could explain a failure, so it counts only if it recurs
    unless: str | None = None  # a more general rule; if that one is broken too, it is the cause
    awaits_timers: bool = False  # a timer that is slower than the writer declares could explain a failure


HELD = Check(True)


@dataclass(slots=True)
class Hidden:
    """The rule applied, but cannot be judged here, because the rule `by` was broken first."""

    by: str


@dataclass(frozen=True)
class Failure:
    """The first check of a rule that did not hold in a scenario."""

    rule: str
    step: int  # index; equal to the number of steps if it showed at the final close
    expected: str
    seen: str
    timing: bool = False
    unless: str | None = None
    calls: tuple[str, ...] = ()  # lines that say who made which call, where several threads did

    @property
    def message(self) -> str:
        return f"expected {self.expected}; saw {self.seen}"


Moment = TypeVar("Moment")
Checks = Iterable[Check | Hidden]


@dataclass(frozen=True)
class Checker:
    rule: str
    moment: type  # the class of the moments that it is shown
    look: Callable[[Any], Checks]


class Checkers(list[Checker]):
    """The checkers of one module.

    @checkers.rule("sink.cap", Resized)
    def cap(resized: Resized) -> Checks:
        yield Check(resized.size <= resized.cap, "at most ...", "...")
    """

    def rule(
        self, rule: str, moment: type[Moment]
    ) -> Callable[[Callable[[Moment], Checks]], Callable[[Moment], Checks]]:
        def register(look: Callable[[Moment], Checks]) -> Callable[[Moment], Checks]:
            self.append(Checker(rule, moment, look))
            return look

        return register
