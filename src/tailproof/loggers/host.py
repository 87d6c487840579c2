"""What the adapters written in Python share."""

import sys
from collections.abc import Callable
from typing import Any, TextIO

from tailproof.hosts.host import Host, Json, Refused


class LoggerHost(Host):
    """Makes each instance by `factory(dir, max_bytes, keep)`; a ValueError means `invalid_config`."""

    def __init__(self, factory: Callable[[str, int, int], Any], name: str, declares: Json) -> None:
        super().__init__(factory, name, "rotating", declares=declares)

    def op_open(self, request: Json) -> None:
        self.instance = None  # if this fails, the last instance's errors must not be counted again
        limits = [request["config"].get(key) for key in ("maxBytes", "keep")]
        if not all(type(limit) is int and limit > 0 for limit in limits):
            raise Refused("invalid_config")
        try:
            self.instance = self.factory(request["dir"], *limits)
        except ValueError:
            raise Refused("invalid_config") from None

    def op_stats(self, request: Json) -> Json:
        return {"stats": {"errors": self.instance.errors() if self.instance else 0}}


class ErrorReports:
    """Stands in for stderr, and counts the reports that `logging` and loguru print there."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.count = 0

    @classmethod
    def from_now(cls) -> "ErrorReports":
        if not isinstance(sys.stderr, cls):
            sys.stderr = cls(sys.stderr)
        sys.stderr.count = 0
        return sys.stderr

    def write(self, text: str) -> int:
        self.count += text.startswith("--- Logging error")
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
