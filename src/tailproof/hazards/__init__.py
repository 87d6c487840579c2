"""The registry of hazards. Each has a folder here, and its contract in `spec/`."""

from tailproof.hazards import clock, memory, outside, peers, power

HAZARDS = {each.HAZARD.name: each.HAZARD for each in (peers, outside, power, memory, clock)}
