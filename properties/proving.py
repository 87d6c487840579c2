"""Runs CrossHair on a function whose docstring holds a contract.

CrossHair's own command passes on "not confirmed". Here the only proof is "confirmed over all paths".
"""

import inspect
from collections.abc import Callable
from typing import Any

from crosshair.core import analyze_function, run_checkables
from crosshair.core_and_libs import MessageType
from crosshair.options import AnalysisKind, AnalysisOptionSet

from tailproof.properties.effort import UNDER_MUTMUT

__all__ = ["CONFIRMED", "REFUTED", "UNDER_MUTMUT", "off_by_one", "prove"]


CONFIRMED, REFUTED = "confirmed", "refuted"


def prove(claim: Callable[..., object]) -> str:
    """CONFIRMED, REFUTED by a counterexample, or else what CrossHair said."""
    options = AnalysisOptionSet(
        analysis_kind=[AnalysisKind.PEP316], per_condition_timeout=120, per_path_timeout=60, report_all=True
    )
    messages = run_checkables(analyze_function(claim, options))
    states = {message.state for message in messages}
    if states == {MessageType.CONFIRMED}:
        return CONFIRMED
    return REFUTED if MessageType.POST_FAIL in states else repr(messages)


def off_by_one(planner: Callable[..., Any], old: str, new: str) -> Callable[..., Any]:
    """A copy of the planner with one piece of its source replaced."""
    source = inspect.getsource(planner)
    if source.count(old) != 1:
        raise ValueError(f"{old!r} must occur exactly once in {planner.__name__}")
    namespace = dict(planner.__globals__)
    exec(source.replace(old, new), namespace)
    changed: Callable[..., Any] = namespace[planner.__name__]
    return changed
