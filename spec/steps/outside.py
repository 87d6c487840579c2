"""The steps of the hazard `outside`."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
