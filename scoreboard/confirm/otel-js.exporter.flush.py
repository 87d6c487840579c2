"""forceFlush resolves while a batch is still on its way to a collector that never accepts it."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("js", "stall") as sdk:
    sdk.ask(4)
    time.sleep(0.1)
    result = sdk.ask("flush")
conclude(result == "true", f"the collector never answered, and whether forceFlush resolved was {result}")
