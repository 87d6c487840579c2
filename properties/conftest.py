import os
from collections import Counter
from pathlib import Path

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


# mutmut runs a mutant's tests in no particular order until one fails. A test that has killed
# one mutant of a function is likely to kill the next, so each kill is noted, in mutmut's own directory.
KILLS = Path(__file__).parent.with_name("kills.tsv")


def _function_under_test():
    return os.environ.get("MUTANT_UNDER_TEST", "").rpartition("__mutmut_")[0]


def pytest_collection_modifyitems(items):
    if function := _function_under_test():
        kills = [line.split("\t") for line in KILLS.read_text().splitlines()] if KILLS.exists() else []
        here = Counter(kill[-1] for kill in kills if kill[0] == function)
        anywhere = Counter(kill[-1] for kill in kills)
        slow = ("test_sweep.py", "test_machines.py")
        items.sort(key=lambda item: (-here[item.nodeid], item.path.name in slow, -anywhere[item.nodeid]))


def pytest_runtest_logreport(report):
    if report.failed and (function := _function_under_test()):
        with KILLS.open("a") as file:
            print(function, report.nodeid, sep="\t", file=file)
