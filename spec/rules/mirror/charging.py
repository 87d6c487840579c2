"""Two rules restate others for a special case, and answer for them there.

`mirror.isolation` is `accepts`, `order` and `queue` once a rotated-out file has failed.
`common.defaults` is any rule about a limit that the config leaves out.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from tailproof.spec.rules.checks import Check, Checker, Checkers, Checks
from tailproof.spec.rules.mirror.moments import UnderConditions

ISOLATED = ("mirror.accepts", "mirror.order", "mirror.queue")

Moment = TypeVar("Moment", bound=UnderConditions)


class ChargingCheckers(Checkers):
    def rule_or_special_case(
        self, rule: str, moment: type[Moment], *limits: str
    ) -> Callable[[Callable[[Moment], Checks]], Callable[[Moment], Checks]]:
        """Like `rule`. `limits` are the config keys that the checker depends on."""

        def register(look: Callable[[Moment], Checks]) -> Callable[[Moment], Checks]:
            def look_for(charged: str, seen: Moment) -> Checks:
                if seen.conditions.old_file_failed and rule in ISOLATED:
                    return _explained_by(rule, look(seen)) if charged == "mirror.isolation" else ()
                if not seen.conditions.defaulted.isdisjoint(limits):
                    return _explained_by(rule, look(seen)) if charged == "common.defaults" else ()
                return look(seen) if charged == rule else ()

            special = ["mirror.isolation"] * (rule in ISOLATED) + ["common.defaults"] * bool(limits)
            self.extend(Checker(each, moment, partial(look_for, each)) for each in [rule, *special])
            return look

        return register


def _explained_by(rule: str, checks: Checks) -> Checks:
    """A mirror that breaks the general rule anyway has no separate fault in the special case."""
    return [replace(check, unless=rule) if isinstance(check, Check) else check for check in checks]
