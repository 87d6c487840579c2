"""A client's connection to the daemon, and what it may ask for (daemon.access)."""

from typing import TYPE_CHECKING

from ..daemon_schema import Json, is_valid_sample

if TYPE_CHECKING:
    from . import Daemon

LOCAL, REMOTE = "local", "remote"  # any other kind may only query
MAX_LIMIT = 512


class Forbidden(Exception):
    """This connection may not give this command."""


class InvalidCommand(Exception):
    """The command is malformed."""


class Connection:
    def __init__(self, daemon: "Daemon", kind: str) -> None:
        self._daemon = daemon
        self._kind = kind

    def command(self, command: Json) -> Json | None:
        """Carry out a command as the client sent it. A query returns the report."""
        match command:
            case {"type": "trace.query"}:
                return self._query(command)
            case {"type": "trace.configure", "enabled": bool(enabled)}:
                _allow(self._kind == LOCAL)
                self._daemon.set_opt_in(self, enabled)
            case {"type": "trace.record", "sample": sample} if is_valid_sample(sample):
                _allow(self._daemon.has_opted_in(self))
                self._daemon.record_sample(sample)
            case {"type": "settings.set", "experimental": {"openTelemetry": bool(on)}}:
                _allow(self._kind in (LOCAL, REMOTE))
                self._daemon.set_open_telemetry(on)
            case _:
                raise InvalidCommand
        return None

    def close(self) -> None:
        self._daemon.set_opt_in(self, False)

    def _query(self, command: Json) -> Json:
        report = self._daemon.stats()
        spans = report["spans"]
        if "sessionId" in command:  # daemon.ring: the filter comes before the limit
            spans = [span for span in spans if span["metadata"].get("sessionId") == command["sessionId"]]
        if "limit" in command:
            limit = command["limit"]
            if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
                raise InvalidCommand
            spans = spans[-limit:]
        return {**report, "spans": spans}


def _allow(allowed: bool) -> None:
    if not allowed:
        raise Forbidden
