"""force_flush ignores its timeout, and waits for each batch in turn."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("python", "stall") as sdk:
    sdk.ask(24)
    began = time.monotonic()
    sdk.ask("flush")
    seconds = time.monotonic() - began
conclude(seconds > 3, f"with six batches and a stalled collector, force_flush(1000) took {seconds:.0f} s")
