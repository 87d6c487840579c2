"""Named invariants, and how each comes to fail by its own name.

A headline invariant owns some rules, and one more invariant owns all the others. One bug often breaks
several, and Hypothesis stops at the first, then shrinks towards whichever fails soonest. So a search
pursues the first invariant that it sees broken and looks past the others, and `explore` searches again
without that one, until no more break.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, wraps
from typing import Any

from hypothesis.stateful import invariant

Method = Callable[[Any], None]


def headline(*rules: str) -> Callable[[Method], Method]:
    """Make a machine's method the invariant for these rules. It needs only a name and a docstring."""

    def make(named: Method) -> Method:
        @wraps(named)
        def check(machine: Any) -> None:
            machine.hold(named.__name__)

        vars(check)["headline_rules"] = rules
        return invariant()(check)

    return make


@cache
def headline_names(machine: type) -> dict[str, str]:
    """By rule id."""
    members = {name: member for base in reversed(machine.__mro__) for name, member in vars(base).items()}
    return {rule: name for name, member in members.items() for rule in getattr(member, "headline_rules", ())}


class BrokenInvariant(AssertionError):
    def __init__(self, name: str, how: str) -> None:
        super().__init__(f"{name}: {how}")
        self.name = name


class BrokenInvariants(ExceptionGroup[BrokenInvariant], AssertionError):
    """All that `explore` found, each with its own steps."""


@dataclass
class Pursuit:
    """Which invariants may fail in the current search."""

    reported: set[str] = field(default_factory=set)  # by earlier searches
    current: str | None = None

    def take_up(self, name: str) -> bool:
        """Whether this broken invariant is the one to fail."""
        if self.current is None and name not in self.reported:
            self.current = name
        return name == self.current
