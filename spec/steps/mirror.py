"""The steps of the `mirror` profile."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
