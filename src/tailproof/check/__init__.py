"""Checking one implementation: fixed scenarios, the sweep and a random search, on one core or several."""

from tailproof.check.plan import Plan, Subject
from tailproof.check.result import Finding, Result, RuleResult
from tailproof.check.team import check

__all__ = ["Finding", "Plan", "Result", "RuleResult", "Subject", "check"]
