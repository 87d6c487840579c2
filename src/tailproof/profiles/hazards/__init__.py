"""A hazard makes a variant of each profile that it applies to, with more steps and rules of its own."""

from tailproof.profiles.hazards import memory, outside, peers, power

VARIANTS = (*peers.VARIANTS, *outside.VARIANTS, *power.VARIANTS, *memory.VARIANTS)
