"""The steps of the `rotating` profile."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
