"""The steps of the hazard `power`."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
