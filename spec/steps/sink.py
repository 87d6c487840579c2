"""The steps of the `sink` profile."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
