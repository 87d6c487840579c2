"""The state machines, on the references. Many short seeded runs spread evenly under pytest-xdist."""

import pytest

from tailproof.profiles import PROFILES
from tailproof.properties.effort import UNDER_MUTMUT
from tailproof.properties.machine import Bench, explore
from tailproof.variants import VARIANTS

SEEDS, EXAMPLES = (1, 20) if UNDER_MUTMUT else (2, 25)


@pytest.mark.parametrize("profile", PROFILES)
@pytest.mark.parametrize("seed", range(SEEDS))
def test_machine(reference, profile, seed):
    runs = []
    explore(
        Bench(reference, VARIANTS[profile, None], ran=lambda run: runs.append(run.faults_fired)),
        seed,
        EXAMPLES,
        shrink=not UNDER_MUTMUT,
    )
    assert sum(runs) > 0, "no fault fired"
