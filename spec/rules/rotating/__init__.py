"""The rules of the `rotating` profile, as `rotating.md` states them.

From the bytes up to the verdicts:

    records, declared   what a logger is handed, and what it promises
    contents            the records in one file
    directory           the log files, and where each record has been
    markers             the markers in a file
    cuts, strays        the cuts of a trimmed log; bystanders, and what kills have left
    instance            one logger object, and the faults that it has met
    periods, timeline   a logger's calendar; when each record came and went
    log                 all of these together, and the questions that rules ask of them
    ages                the questions about retention by age
    observer            keeps the log up to date from a history, and tells of `moments`
    space, lines, loss, trimming, housekeeping, timing: the checkers
"""

from tailproof.spec.rules.judge import Rules
from tailproof.spec.rules.rotating import housekeeping, lines, loss, space, timing, trimming
from tailproof.spec.rules.rotating.observer import RotatingObserver

RULES = Rules(
    RotatingObserver,
    space.checkers,
    lines.checkers,
    loss.checkers,
    trimming.checkers,
    housekeeping.checkers,
    timing.checkers,
    faultless=("rotating.closed", "rotating.newest", "rotating.age"),
)
