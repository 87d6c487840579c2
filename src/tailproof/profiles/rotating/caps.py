"""Finds from its refusals which caps a logger takes: the smallest, and the unit."""

from bisect import bisect_left
from collections.abc import Callable

from tailproof.spec.rules.rotating.declared import Caps
from tailproof.spec.steps.rotating import MOST_BYTES

ODD_CAP = 499  # a prime below the cap of any scenario: whoever takes it is taken to have no limits
ROUND_CAPS = sorted({*(2**power for power in range(10, 21)), *(10**power for power in range(3, 7))})
UNITS = (1, 2, 4, 8, 10, 16, 32, 64, 100, 128, 256, 500, 512, *ROUND_CAPS)


def find_caps(declared: Caps, accepts: Callable[[int], bool]) -> Caps:
    """What is declared, unless the logger refuses that too and takes something larger."""
    if accepts(declared.nearest(ODD_CAP)):
        return declared
    taken = next(filter(accepts, sorted(set(map(declared.nearest, ROUND_CAPS)))), None)
    if taken is None or taken > MOST_BYTES:
        return declared
    units = (unit for unit in UNITS if unit % declared.unit == 0 and taken % unit == 0)
    unit = next((unit for unit in units if accepts(taken + unit)), taken)
    candidates = range(Caps(declared.smallest, unit).nearest(ODD_CAP), taken + 1, unit)
    return Caps(candidates[bisect_left(candidates, True, hi=len(candidates) - 1, key=accepts)], unit)
