"""What each profile is handed in a flood."""

import json

from tailproof.profiles.daemon.run import DaemonRun
from tailproof.profiles.hazards.memory.flood import FloodRun
from tailproof.profiles.mirror.run import MirrorRun
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.rules import memory
from tailproof.spec.rules.rotating.records import record_text

_COUNTS = (
    *("seq", "attempt", "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"),
    *("firstTokenMs", "cols", "rows", "backlog"),
)
_IDS = {"sessionId": "ses", "turnId": "trn", "commandId": "cmd"}

# The largest span that is valid and recorded under either switch, with gaps for what differs.
_METADATA = {
    **{key: f"{prefix}_<id>" for key, prefix in _IDS.items()},
    "role": "memoryConsolidator",
    **dict.fromkeys(_COUNTS, "<count>"),
}
_SPAN = json.dumps(
    {"name": "session.llm", "operation": "o" + "0" * 37 + "<id>", "metadata": _METADATA, "status": "ok"},
    separators=(",", ":"),
)


class LoggerFloodRun(FloodRun, RotatingRun):
    rules = memory.ROTATING_RULES
    observer: memory.FloodedLogger

    def flood_event(self, number: int, size: int) -> str:
        return f'"{record_text(number, size)}"'

    def may_block(self) -> bool:
        return "block" in self._declared.on_fault.values()


class MirrorFloodRun(FloodRun, MirrorRun):
    rules = memory.MIRROR_RULES
    observer: memory.FloodedMirror

    def flood_event(self, number: int, size: int) -> str:
        return f'{{"n":{number},"text":"{number:x<{size}}"}}'


class DaemonFloodRun(FloodRun, DaemonRun):
    rules = memory.DAEMON_RULES
    observer: memory.FloodedDaemon

    def flood_event(self, number: int, size: int) -> str:
        """The same kind of span, whatever the size."""
        return _SPAN.replace("<id>", f"{number:026}").replace('"<count>"', str(2**52 + number))
