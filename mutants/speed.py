"""A pytest plugin that makes `mutmut run` several times faster.

mutmut starts pytest for each mutant, and runs the tests that reach it in no particular order until one fails.
Collecting them costs more than running the one that fails, which is usually a test that has killed another
mutant of the same function. So kills are noted in mutmut's directory, and those tests get a quick try first.
`kills.tsv` beside this file has those of an earlier run. It only orders the tests, so it may be out of date.
To renew it after a whole run: `sort -u .mutmut/kills.tsv > mutants/kills.tsv`.

The cause of each kill goes to `.mutmut/causes.tsv`.

A mutant that is listed as equivalent is spared the slow tests. That can only lower the score.
"""

import faulthandler
import json
import os
import shutil
import signal
import tempfile
from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NoReturn

import pytest

from tailproof.mutants.gate import RESULTS, is_listed

KILLS, CAUSES, STATS = "kills.tsv", "causes.tsv", "mutmut-stats.json"
SLOW_FILES = ("test_sweep.py", "test_machines.py")

# mutmut's own limit is minutes long. These end a test that a mutant has sent into a loop or a deadlock.
CPU_SECONDS, CPU_FACTOR = 2, 15  # on top of, and times, what the test usually takes
WALL_SECONDS = 30  # unless it is in one of the slow files


def pytest_configure(config: pytest.Config) -> None:
    if function := os.environ.get("MUTANT_UNDER_TEST", "").rpartition("__mutmut_")[0]:
        config.pluginmanager.register(OneMutant(function, config.rootpath))


class OneMutant:
    _has_had_a_quick_try = False

    def __init__(self, function: str, folder: Path) -> None:
        self._function, self._folder = function, folder
        files = filter(Path.exists, [Path(__file__).with_name(KILLS), folder / KILLS])
        lines = [line for file in files for line in file.read_text().splitlines()]
        kills = [line.partition("\t")[::2] for line in lines]
        self._kills_here = Counter(test for killed, test in kills if killed == function)
        self._kills_anywhere = Counter(test for _, test in kills)
        self._is_quick_try = False
        # pytest's own clean-up does not run, as the process ends abruptly.
        self._temp = os.environ["PYTEST_DEBUG_TEMPROOT"] = tempfile.mkdtemp(prefix="tailproof-mutant-")

    @cached_property
    def _is_listed(self) -> bool:
        signal.setitimer(signal.ITIMER_PROF, 0)  # the last test's limit; finding out may take seconds
        return is_listed(os.environ["MUTANT_UNDER_TEST"], self._folder.parent / RESULTS)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        wanted = set(session.config.args)
        likely = [test for test, _ in self._kills_here.most_common() if test in wanted]
        if likely and not OneMutant._has_had_a_quick_try:
            session.config.args, self._is_quick_try = likely, True
            OneMutant._has_had_a_quick_try = True

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items.sort(
            key=lambda item: (
                self._is_quick_try and item.path.name in SLOW_FILES,
                -self._kills_here[item.nodeid],
                item.path.name in SLOW_FILES,
                -self._kills_anywhere[item.nodeid],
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
        if self._is_quick_try:  # no test has killed it, so now they all run
            shutil.rmtree(self._temp, ignore_errors=True)
            invocation = session.config.invocation_params
            exitstatus = pytest.main(list(invocation.args), invocation.plugins)
        self._exit(exitstatus)

    def _killed_by(self, test: str, cause: str) -> NoReturn:
        # A test that has failed may still have parts of `os` patched to fail.
        with suppress(Exception), (self._folder / KILLS).open("a") as file:
            print(self._function, test, sep="\t", file=file)
        with suppress(Exception), (self._folder / CAUSES).open("a") as file:
            print(os.environ["MUTANT_UNDER_TEST"], test, ascii(cause[:500]), sep="\t", file=file)
        self._exit(1)

    def _exit(self, status: int) -> NoReturn:
        with suppress(Exception):
            shutil.rmtree(self._temp)
        os._exit(status)
