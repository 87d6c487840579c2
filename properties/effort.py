"""How much the tests in this folder do."""

import os

# mutmut runs these tests once per mutant, so under it they are a short, fixed sample, and shrink nothing.
UNDER_MUTMUT = "MUTANT_UNDER_TEST" in os.environ
