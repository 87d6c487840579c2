"""What a full queue drops is reported only when a later span is queued, so never if the program ends."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("js", "accept") as sdk:
    sdk.ask(100)
    time.sleep(1)
    result = sdk.ask("close")
    sent = sum(sdk.collector.batches)
conclude(
    0 < sent < 100 and result == "true",
    f"{sent} of 100 spans arrived, and whether shutdown resolved was {result}",
)
