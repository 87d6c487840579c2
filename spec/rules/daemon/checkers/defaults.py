"""`common.defaults`: a check at the edge of a limit that the config left out puts the default to the test."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeVar

from tailproof.spec.rules.checks import Check, Checkers, Checks, Hidden
from tailproof.spec.rules.daemon.model import Limit, Source


class HasLimit(Protocol):
    limit: Limit


Moment = TypeVar("Moment", bound=HasLimit)


class LimitCheckers(Checkers):
    def rule_or_default(
        self, rule: str, moment: type[Moment]
    ) -> Callable[[Callable[[Moment], Checks]], None]:
        """Like `rule`, for a check at which the value of the moment's limit matters.

        Without the feature `limits` there is no other value to try, so a wrong default cannot be
        told from a bug under the rule itself, and the rule takes the blame.
        """

        def register(look: Callable[[Moment], Checks]) -> None:
            @self.rule(rule, moment)
            def of_the_rule(seen: Moment) -> Checks:
                for check in look(seen):
                    wrong_default = seen.limit.source is Source.DEFAULT and not _holds(check)
                    yield Hidden("common.defaults") if wrong_default else check

            @self.rule("common.defaults", moment)
            def of_the_default(seen: Moment) -> Checks:
                if seen.limit.source is Source.DEFAULT:
                    for check in look(seen):
                        yield replace(check, unless=rule) if isinstance(check, Check) else check
                elif seen.limit.source is Source.FIXED:
                    yield from filter(_holds, look(seen))

        return register


def _holds(check: Check | Hidden) -> bool:
    return isinstance(check, Check) and check.holds
