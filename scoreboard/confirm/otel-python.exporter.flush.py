"""force_flush returns True although the collector has refused the spans."""

from evidence import conclude
from with_collector import exporting

with exporting("python", "400") as sdk:
    sdk.ask(1)
    result = str(sdk.ask("flush"))
conclude(result.startswith("true"), f"the collector answered 400, and force_flush returned {result}")
