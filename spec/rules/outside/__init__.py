"""The rules of the hazard `outside`, as `outside.md` states them.

Only `outside.recovers` has a checker of its own. The others are rules of the profile, which go on looking.
"""

from tailproof.spec.rules import rotating
from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.outside import recovery
from tailproof.spec.rules.outside.observer import OutsideObserver

RULES = Rules(
    OutsideObserver,
    *rotating.RULES.modules,
    recovery.checkers,
    faultless=rotating.RULES.faultless,
    renamed={
        "common.no-throw": "outside.no-throw",
        "common.no-hang": "outside.no-hang",
        "common.whole-lines": "outside.whole-lines",
        "rotating.cap": "outside.cap",
        "rotating.keep": "outside.keep",
        "rotating.total": "outside.keep",
    },
)
