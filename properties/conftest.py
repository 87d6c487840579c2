import pytest

from tailproof.drivers import Subject
from tailproof.reference import lifetime


@pytest.fixture(autouse=True)
def writers(monkeypatch):
    """The writers of one test are not closed when pytest exits, nor mended when it forks."""
    monkeypatch.setattr(lifetime, "_writers", type(lifetime._writers)())


@pytest.fixture
def reference(profile):
    """The profile's reference, in-process on pyfakefs."""
    with Subject(profile=profile).start() as target:
        yield target
