"""A pytest plugin that makes `mutmut run` several times faster.

mutmut starts pytest for each mutant, and runs the tests that reach it in no particular order until one fails.
Collecting them costs more than running the one that fails. So a mutant meets pytest in rounds:
the test that killed it before (`kills.py`), those that killed other mutants of its function, and then all.

A mutant that is listed as equivalent is spared the slow tests. That can only lower the score.
"""

import faulthandler
import gc
import json
import os
import shutil
import signal
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import ClassVar, NoReturn

import pytest

from tailproof.mutants import kills
from tailproof.mutants.gate import RESULTS, is_listed

STATS = "mutmut-stats.json"
SLOW_FILES = ("test_sweep.py", "test_machines.py")

# mutmut's own limit is minutes long. These end a test that a mutant has sent into a loop or a deadlock.
CPU_SECONDS, CPU_FACTOR = 2, 15  # on top of, and times, what the test usually takes
WALL_SECONDS = 30  # unless it is in one of the slow files

# Read once, in the process from which mutmut forks one for each mutant.
_STORED = kills.stored()
_KILLS_ANYWHERE = Counter(test for tests in _STORED.values() for test in tests)

os.register_at_fork(after_in_child=gc.freeze)  # or a collection would copy every page that the fork shares


def pytest_configure(config: pytest.Config) -> None:
    if kills.SEPARATOR in (mutant := os.environ.get("MUTANT_UNDER_TEST", "")):
        config.pluginmanager.register(OneMutant(mutant, config.rootpath))


class OneMutant:
    """The plugin for one round."""

    _tried: ClassVar[set[str]] = set()  # the tests of earlier rounds

    def __init__(self, mutant: str, folder: Path) -> None:
        self._mutant, self._folder = mutant, folder
        self._function, _, number = mutant.rpartition(kills.SEPARATOR)
        stored = _STORED.get(self._function, {})
        self._own_killers = [test for test, numbers in stored.items() if int(number) in numbers]
        self._kills_here = Counter({test: len(numbers) for test, numbers in stored.items()})
        self._is_quick_try = False
        # pytest's own clean-up does not run, as the process ends abruptly.
        self._temp = os.environ["PYTEST_DEBUG_TEMPROOT"] = tempfile.mkdtemp(prefix="tailproof-mutant-")

    @cached_property
    def _is_listed(self) -> bool:
        signal.setitimer(signal.ITIMER_PROF, 0)  # the last test's limit; finding out may take seconds
        return is_listed(self._mutant, self._folder.parent / RESULTS)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        untried = set(session.config.args) - self._tried
        likely = [test for test in self._own_killers if test in untried] or self._function_killers(untried)
        if likely:
            session.config.args, self._is_quick_try = likely, True
            self._tried.update(likely)
        self._test_functions = {test.partition("[")[0].rpartition("::")[2] for test in session.config.args}

    def _function_killers(self, among: set[str]) -> list[str]:
        self._kills_here.update(test for _, test, _ in kills.noted(self._folder, self._function))
        return [test for test in self._kills_here if test in among]

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, name: str, obj: object) -> list[pytest.Item] | None:
        """pytest would make every case of every test in the file, and only then choose among them."""
        return None if name in self._test_functions or isinstance(obj, type) else []

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(
            key=lambda item: (
                self._is_quick_try and item.path.name in SLOW_FILES,
                -self._kills_here[item.nodeid],
                item.path.name in SLOW_FILES,
                -_KILLS_ANYWHERE[item.nodeid],
            )
        )

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.path.name in SLOW_FILES and self._is_listed:
            pytest.skip("the mutant is listed as equivalent")

        def allow_for_its_usual_time(*_: object) -> None:
            usual = json.loads((self._folder / STATS).read_bytes())["duration_by_test"][item.nodeid]
            signal.signal(signal.SIGPROF, lambda *_: self._killed_by(item.nodeid, "out of CPU time"))
            signal.setitimer(signal.ITIMER_PROF, CPU_FACTOR * usual + 0.1)

        signal.signal(signal.SIGPROF, allow_for_its_usual_time)  # reading that for each test would be slow
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        faulthandler.cancel_dump_traceback_later()
        if item.path.name not in SLOW_FILES:
            faulthandler.dump_traceback_later(WALL_SECONDS, exit=True, file=2)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._killed_by(report.nodeid, report.longreprtext)

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        signal.setitimer(signal.ITIMER_PROF, 0)  # the last test's limits
        faulthandler.cancel_dump_traceback_later()
        if self._is_quick_try:  # it has survived, so the next round follows
            shutil.rmtree(self._temp, ignore_errors=True)
            invocation = session.config.invocation_params
            exitstatus = pytest.main(list(invocation.args), invocation.plugins)
        self._exit(exitstatus)

    def _killed_by(self, test: str, cause: str) -> NoReturn:
        # A test that has failed may still have parts of `os` patched to fail.
        with suppress(Exception), (self._folder / kills.CAUSES).open("a", encoding="utf-8") as file:
            file.write(f"{self._mutant}\t{test}\t{cause[:500]!a}\n")
        self._exit(1)

    def _exit(self, status: int) -> NoReturn:
        with suppress(Exception):
            shutil.rmtree(self._temp)
        os._exit(status)
