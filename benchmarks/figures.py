"""What the measurements share."""

from pathlib import Path

Row = tuple[str, str]  # of the table: what, and its figure

ROOT = Path(__file__).resolve().parent.parent
NODE_SINK = ["node", str(ROOT / "adapters/node/sink-adapter.js")]
ROUNDS = 5
