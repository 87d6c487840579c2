"""The rules of `rotating` for a logger that keeps a file for each session, as `sessions.md` states them.

They build on `rules/rotating`, which finds the records in the files. From there up to the verdicts:

    session     one session: its records, its files, and when it was last written
    log         all the sessions, and the questions that rules ask of them
    follower    keeps the sessions up to date with the files, and notes what each has lost
    observer    feeds both from a history
    storing, retention, separation, trimming: the checkers
"""

from tailproof.spec.rules import rotating
from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.sessions import retention, separation, storing, trimming
from tailproof.spec.rules.sessions.observer import SessionObserver

# Their checkers need not know whose records a file holds.
_UNCHANGED = {
    "common.whole-lines",
    "common.torn-tail",
    "rotating.cap",
    "rotating.total",
    "rotating.reported",
    "rotating.archives",
    "rotating.bystanders",
}

RULES = Rules(
    SessionObserver,
    [checker for checker in rotating.RULES.checkers if checker.rule in _UNCHANGED],
    storing.checkers,
    retention.checkers,
    separation.checkers,
    trimming.checkers,
    faultless=rotating.RULES.faultless,
)
