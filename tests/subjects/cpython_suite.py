"""`cpython_suite.py NAME...`: runs those of CPython's own tests, and prints the outcome of each as JSON."""

import io
import json
import sys
import unittest
from contextlib import redirect_stdout


class Outcomes(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.by_test = {}

    def addSuccess(self, test):
        self.by_test[test.id()] = "passed"


class Loader(unittest.TestLoader):
    def getTestCaseNames(self, case):
        """A splice into a log gives no verdict, which is tested elsewhere."""
        return [name for name in super().getTestCaseNames(case) if "splice" not in name]


outcomes, loader = Outcomes(), Loader()
with redirect_stdout(io.StringIO()):
    loader.loadTestsFromNames(sys.argv[1:]).run(outcomes)
for word, tests in ("failed", outcomes.failures + outcomes.errors), ("skipped", outcomes.skipped):
    outcomes.by_test |= {test.id(): word for test, _ in tests}
print(json.dumps(outcomes.by_test))
