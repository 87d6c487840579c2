"""What each profile is handed in a flood."""

from tailproof.profiles.daemon.run import DaemonRun
from tailproof.profiles.hazards.memory.flood import FloodRun
from tailproof.profiles.mirror.run import MirrorRun
from tailproof.profiles.rotating.run import RotatingRun
from tailproof.spec.history import Json
from tailproof.spec.rules import memory
from tailproof.spec.rules.rotating.records import record_text

_COUNTS = (
    *("seq", "attempt", "inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"),
    *("firstTokenMs", "cols", "rows", "backlog"),
)
_IDS = {"sessionId": "ses", "turnId": "trn", "commandId": "cmd"}


class LoggerFloodRun(FloodRun, RotatingRun):
    rules = memory.ROTATING_RULES
    observer: memory.FloodedLogger

    def flood_event(self, number: int, size: int) -> str:
        return record_text(number, size)

    def may_block(self) -> bool:
        return "block" in self._declared.on_fault.values()


class MirrorFloodRun(FloodRun, MirrorRun):
    rules = memory.MIRROR_RULES
    observer: memory.FloodedMirror

    def flood_event(self, number: int, size: int) -> Json:
        return {"n": number, "text": str(number).ljust(size, "x")}


class DaemonFloodRun(FloodRun, DaemonRun):
    rules = memory.DAEMON_RULES
    observer: memory.FloodedDaemon

    def flood_event(self, number: int, size: int) -> Json:
        """The largest span that is valid and recorded under either switch, whatever the size."""
        ids = {key: f"{prefix}_{number:026}" for key, prefix in _IDS.items()}
        metadata = {**ids, "role": "memoryConsolidator", **dict.fromkeys(_COUNTS, 2**52 + number)}
        return {"name": "session.llm", "operation": f"o{number:063}", "metadata": metadata, "status": "ok"}
