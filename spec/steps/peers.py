"""The steps of the hazard `peers`."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
