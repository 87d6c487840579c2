"""Puts a class shaped like the reference `Daemon` behind the adapter protocol."""

from importlib import import_module
from typing import Any

from tailproof.hosts.host import Host, Json, Refused


class DaemonHost(Host):
    """Keeps the handles of spans and connections, which belong to one instance."""

    spans: dict[str, Any]
    connections: dict[str, Any]

    def _part(self, name: str) -> Any:
        """A module of the class's own package, so that a patched copy of the package is used whole."""
        return import_module(f"{self.factory.__module__}.{name}")

    def op_open(self, request: Json) -> None:
        self.spans, self.connections = {}, {}
        super().op_open(request)

    def op_start(self, request: Json) -> None:
        self.spans[request["span"]] = self.instance.start(request)

    def op_end(self, request: Json) -> None:
        self.instance.end(self.spans[request["span"]], request)

    def op_setting(self, request: Json) -> None:
        self.instance.set_open_telemetry(request["openTelemetry"])

    def op_connect(self, request: Json) -> None:
        self.connections[request["conn"]] = self.instance.connect(request["kind"])

    def op_disconnect(self, request: Json) -> None:
        self.connections.pop(request["conn"]).close()

    def op_command(self, request: Json) -> Json | None:
        control = self._part("control")
        try:
            result = self.connections[request["conn"]].command(request["command"])
        except control.Forbidden:
            raise Refused("forbidden") from None
        except control.InvalidCommand:
            raise Refused("invalid_command") from None
        return None if result is None else {"result": result}

    def op_flags(self, request: Json) -> Json:
        trace, rest = self._part("flags").parse_flags(request["argv"], request["env"])
        return {"trace": trace, "rest": rest}
