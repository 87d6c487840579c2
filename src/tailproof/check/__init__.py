"""Checks one implementation, on one core or several.

team            runs the `handshake`, starts each `worker` process, and adds up their results
phases          fills one process's schedule: `written` scenarios, sweeps and the `random_search`
search          plays each scenario and counts it in the tally (`result`)
triage          decides which rule a failure is charged to; `investigation` shrinks and replays it
evidence        decides whether enough was played for a pass
"""

from tailproof.check.plan import Plan
from tailproof.check.result import Finding, Result, RuleResult, Tally
from tailproof.check.team import check
from tailproof.drivers import Subject

__all__ = ["Finding", "Plan", "Result", "RuleResult", "Subject", "Tally", "check"]
