"""shutdown waits for an answer that trickles without end."""

import time

from evidence import conclude
from with_collector import exporting

with exporting("js", "drip") as sdk:
    sdk.ask(4)
    time.sleep(0.1)
    result = sdk.ask("close", 10)
conclude(result is None, f"with a timeout of 1 s, shutdown had {'not ' * (result is None)}ended after 10 s")
