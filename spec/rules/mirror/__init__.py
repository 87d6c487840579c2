"""The rules of the `mirror` profile, as `mirror.md` states them.

`observer.py` follows a history and tells of the moments in `moments.py`. The `check_*.py` modules
hold the rules, each beside its id.
"""

from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.mirror import check_failures, check_limits, check_lines, check_markers
from tailproof.spec.rules.mirror.observer import MirrorObserver

RULES = Rules(
    MirrorObserver,
    check_limits.checkers,
    check_lines.checkers,
    check_markers.checkers,
    check_failures.checkers,
)
