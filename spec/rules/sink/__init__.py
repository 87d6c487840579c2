"""The rules of the `sink` profile, as `sink.md` words them.

What happened:  `observer` follows the history, and `follower` each session's file. They keep what they
                know in `session`, read files with `content`, and tell of `moments` and of a `trim`.
What it means:  the checkers in the four `*_rules` modules.
"""

from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.sink import directory_rules, event_rules, line_rules, trim_rules
from tailproof.spec.rules.sink.observer import DEFAULT_CAP, SAFE_SESSION, SinkObserver

RULES = Rules(
    SinkObserver, directory_rules.checkers, line_rules.checkers, trim_rules.checkers, event_rules.checkers
)

__all__ = ["DEFAULT_CAP", "RULES", "SAFE_SESSION"]
