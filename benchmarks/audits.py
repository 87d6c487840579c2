"""How the time and the memory of an audit grow with the file."""

import json
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from figures import Row, run_tailproof

FIRST_SECOND = 1_700_000_000
LINE_BYTES = 200
MEGABYTES = (10, 100)


def _time(number: int) -> str:
    return datetime.fromtimestamp(FIRST_SECOND + number, UTC).isoformat()


def _text(number: int) -> str:
    return f"{_time(number)} INFO request {number} was served"


def _json_line(number: int) -> str:
    return json.dumps({"time": _time(number), "seq": number, "message": "served"})


def _sink_event(number: int) -> str:
    return json.dumps({"type": "step", "sessionId": "a", "seq": number, "ts": (FIRST_SECOND + number) * 1000})


KINDS: dict[str, tuple[str, Callable[[int], str]]] = {
    "text with times": ("app.log", _text),
    "JSON lines with times and `seq`": ("app.jsonl", _json_line),
    "a sink's file": ("a.ndjson", _sink_event),
}


def _audit(name: str, line: Callable[[int], str], megabytes: int) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        with path.open("w", encoding="utf-8") as file:
            for number in range(1, megabytes * 10**6 // LINE_BYTES + 1):
                print(line(number).ljust(LINE_BYTES - 1), file=file)
        run = run_tailproof(folder, "audit", "--strict", name)
    if run.status:
        raise SystemExit(f"The audit of {name} failed.")
    return f"{run.seconds:.1f} s and {run.peak_megabytes:.0f} MB"


def audit_of_a_large_file() -> list[Row]:
    return [
        (f"Audit of 10 and of 100 MB of {kind}", "; ".join(_audit(name, line, size) for size in MEGABYTES))
        for kind, (name, line) in KINDS.items()
    ]
