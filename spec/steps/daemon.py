"""The steps of the `daemon` profile."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
