"""An answer that trickles holds the only sender far beyond the timeout."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("python", "drip") as sdk:
    sdk.ask(8)
    time.sleep(6)
conclude(
    sdk.collector.batches == [4],
    f"6 s into a trickle, with a timeout of 1 s, {sum(sdk.collector.batches)} of 8 spans had been sent",
)
