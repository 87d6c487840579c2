import pytest

from tailproof.engine.simulated import SimulatedTarget


@pytest.fixture
def reference(profile):
    """The profile's reference, in-process on pyfakefs."""
    with SimulatedTarget(profile) as target:
        yield target
