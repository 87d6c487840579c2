"""ForceFlush sends the whole queue in one request."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("cpp", "stall") as sdk:
    sdk.ask(4)
    time.sleep(0.3)
    sdk.ask(20)
    sdk.ask("flush")
    time.sleep(2)
conclude(
    max(sdk.collector.batches) > 4,
    f"with batches of at most 4, the requests had {sdk.collector.batches} spans",
)
