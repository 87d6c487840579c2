"""Checking one implementation, on one core or several.

`team` shakes hands with the writer, which sets the `patience`, and starts the workers. Each process runs
the `phases`, whose scenarios all pass through its `search` into a tally, and their failures through
`triage`. At the end, `evidence` says whether the sum of the tallies is enough for a pass.
"""

from tailproof.check.plan import Plan, Subject
from tailproof.check.result import Finding, Result, RuleResult, Tally
from tailproof.check.team import check

__all__ = ["Finding", "Plan", "Result", "RuleResult", "Subject", "Tally", "check"]
