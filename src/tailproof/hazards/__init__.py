"""The registry of hazards. Each has a folder here, and its contract in `spec/`."""

from tailproof.hazards import clock, memory, outside, peers, power, threads

HAZARDS = {each.HAZARD.name: each.HAZARD for each in (peers, threads, outside, power, memory, clock)}
