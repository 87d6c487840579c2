"""Spans that a partial success rejects are lost with no warning."""

from evidence import conclude
from with_collector import exporting

with exporting("python", "partial") as sdk:
    sdk.ask(1)
    results = [sdk.ask("flush"), sdk.ask("close")]
conclude(
    results == ["true", "true"],
    f"the collector rejected the span, and force_flush and shutdown gave {results}",
)
