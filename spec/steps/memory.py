"""The steps of the hazard `memory`."""

from tailproof.spec.steps.step import Step

STEPS: tuple[type[Step], ...] = ()
