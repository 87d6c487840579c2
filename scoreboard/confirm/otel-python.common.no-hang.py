"""force_flush waits for an answer that trickles without end."""

from evidence import conclude
from with_collector import exporting

with exporting("python", "drip") as sdk:
    sdk.ask(1)
    result = sdk.ask("flush", 10)
conclude(result is None, f"force_flush(1000) had {'not ' * (result is None)}returned after 10 s")
