"""Chooses the advice that goes with a failure.

Shrinking drops every step and field that a failure does not need, so whatever is left is part of the cause.
If no cause has an entry in `_CURES`, the rule's own Cure paragraph in `spec/` is used.
"""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from tailproof.spec.book import all_rules
from tailproof.spec.rules.checks import Failure
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps import rotating
from tailproof.spec.steps.common import Close, Fault, Restart

# By these features an adapter says that it runs one of Python's own handlers, for which we have a subclass.
OUR_HANDLERS = {"stdlib-handler": "RotatingFileHandler", "stdlib-timed-handler": "TimedRotatingFileHandler"}
# With the standard handler, these are broken by a queue that a config puts before it. Ours would not help.
_RULES_OF_A_QUEUE = ("memory.*", "*.no-hang", "rotating.closed")

_MANY_ROTATIONS = 9  # from here on, the number of a backup can have two digits

_CAPS = ("rotating.cap", "sink.cap", "mirror.cap", "daemon.cap")
_RETENTION = ("rotating.keep", "rotating.total")

# For some rules, the cure for each cause. The first cause that was seen counts.
_CURES: dict[tuple[str, ...], dict[str, str]] = {
    _CAPS: {
        "multibyte": "Count the bytes of the encoded line, not its characters.",
        "failed stat": "Never take a failed `stat` for an empty file. Ask again before the next write.",
        "failed rename": "After a failed rename the file is still full. Keep its size, and add nothing to it"
        " until room has been made.",
        "failed write": "After a failed or short write, take the size from the file again, and count what"
        " is still buffered.",
        "fault": "After a failed call, do not assume that the file is new or empty. Take its size again.",
        "kill": "A kill can leave the file full or torn. On opening it, take its size, and make room"
        " before the first write if need be.",
        "restart": "On opening the file, start from the size that it already has, not from 0.",
    },
    _RETENTION: {
        "fault": "Remove every file beyond the limit, not just one, so that the next rotation makes up for"
        " a failed one.",
        "kill": "Remove every file beyond the limit, not just one, and let nothing that a kill has left"
        " stop that.",
        "many rotations": "Make sure that backups are still found when their numbers get more digits.",
        "restart": "Find the backups by listing the directory, so that those of earlier runs count too.",
    },
    ("rotating.newest",): {
        "many rotations": "Sort backups by their numbers, not as text, and never let a number wrap around.",
        "restart": "On opening, append to the active file, and number new backups after those in the"
        " directory.",
    },
    ("rotating.keeps-data",): {
        "failed stat": "Never take a failed `stat` for a missing file. Only `ENOENT` means that.",
        "failed write": "A failed write is no reason to rotate or truncate. Open the same file again,"
        " for appending.",
    },
    ("rotating.recovers",): {
        "failed rename": "When a rotation fails, open the active file again, and retry with the next record.",
        "kill": "Do not let a lock, a pid file or a temporary file of a dead process stop a new one.",
    },
    ("common.no-throw", "common.no-hang"): {
        "kill": "On opening, expect what a kill leaves: a torn line, half a rotation, or a stale lock.",
    },
    ("common.torn-tail",): {
        "kill": "On opening the file, read its last byte, and write a newline first unless it is one.",
        "failed write": "After a short write, store the rest of the line, or end it with a newline.",
    },
    ("common.whole-lines",): {
        "no fault": "Write each record once and unchanged, and rotate or trim only at the end of a line.",
    },
}


def cure_for(
    failure: Failure, scenario: Scenario, features: Collection[str] = (), *, shrunk: bool = True
) -> str | None:
    """One or two lines. The steps of a scenario that is not shrunk say nothing about the cause."""
    rule = failure.rule
    causes = set(_causes(failure, scenario)) if shrunk else set()
    cures = next((cures for rules, cures in _CURES.items() if rule in rules), {})
    cure = next((cure for cause, cure in cures.items() if cause in causes), all_rules()[rule].cure)
    ours = next((name for feature, name in OUR_HANDLERS.items() if feature in features), None)
    if ours and not any(fnmatchcase(rule, glob) for glob in _RULES_OF_A_QUEUE):
        advice = f"`tailproof.reference.handlers.{ours}`, which takes the same arguments and keeps this rule."
        return f"{cure}\nOr use {advice}" if cure else f"Use {advice}"
    return cure


def _causes(failure: Failure, scenario: Scenario) -> Iterator[str]:
    steps = scenario.typed_steps()[: failure.step + 1]
    for number, step in enumerate(steps):
        if getattr(step, "text", None) == "multibyte":
            yield "multibyte"
        if step.ends_process:
            yield "kill"
        elif step.is_fault:
            yield "fault"
            if isinstance(step, Fault):
                yield f"failed {'write' if step.effect == 'short' else step.call}"
        elif isinstance(step, Restart | Close) and number < failure.step:
            yield "restart"
        if isinstance(step, rotating.Emit) and step.then == "restart":
            yield "restart"
    if not any(step.is_fault or step.ends_process for step in steps):
        yield "no fault"
    emitted = sum(sum(step.sizes) for step in steps if isinstance(step, rotating.Emit))
    if emitted and emitted >= _MANY_ROTATIONS * scenario.config["maxBytes"]:
        yield "many rotations"
