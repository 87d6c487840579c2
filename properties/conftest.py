import pytest

from tailproof.engine.simulated import SimulatedTarget
from tailproof.reference import lifetime


@pytest.fixture(autouse=True)
def writers(monkeypatch):
    """The writers of one test are not closed when pytest exits, nor mended when it forks."""
    monkeypatch.setattr(lifetime, "_writers", type(lifetime._writers)())


@pytest.fixture
def reference(profile):
    """The profile's reference, in-process on pyfakefs."""
    with SimulatedTarget(profile) as target:
        yield target
