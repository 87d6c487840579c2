"""While one answer trickles, nothing more is exported, although the collector is well again."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("python", "drip") as sdk:
    sdk.ask(4)
    time.sleep(1)
    sdk.collector.answer = "accept"
    sdk.ask(4)
    time.sleep(6)
conclude(
    sdk.collector.batches == [4],
    f"6 s after the collector recovered, {sum(sdk.collector.batches) - 4} of 4 new spans had been sent",
)
