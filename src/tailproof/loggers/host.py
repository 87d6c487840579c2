"""What the adapters written in Python share."""

import sys
from collections.abc import Callable
from typing import Any, Self, TextIO

from tailproof.hosts.host import Host, Json, Refused
from tailproof.loggers.manifest import LIMITS, Logger

USUAL_AGE_MS = 7 * 86_400_000  # for the trial before a check, which knows no declarations yet


class LoggerHost(Host):
    """Makes each instance by `factory(dir, max_bytes, keep)`; a ValueError means `invalid_config`.

    For a logger that declares retention by age, the factory also gets the keyword `max_age_ms`.
    """

    def __init__(self, factory: Callable[..., Any], name: str, declares: Json) -> None:
        super().__init__(factory, name, "rotating", declares=declares)
        self._limits = LIMITS
        self._is_known_logger = False

    @classmethod
    def of(cls, logger: Logger, version: str, factory: Callable[..., Any]) -> Self:
        """A host that says and accepts what the logger's manifest does."""
        host = cls(factory, logger.title(version), logger.declares)
        host.hello["features"] = logger.features
        host._limits, host._is_known_logger = logger.limits, True
        return host

    def serve(self) -> None:
        if self._is_known_logger:
            sys.tracebacklimit = (
                0  # its error reports are only counted, and a traceback costs dozens of calls
            )
        super().serve()

    def op_open(self, request: Json) -> None:
        self.instance = None  # if this fails, the last instance's errors must not be counted again
        max_bytes, keep = request["config"].get("maxBytes"), request["config"].get("keep")
        if not (self._accepts(max_bytes, "Bytes") and self._accepts(keep, "Keep")):
            raise Refused("invalid_config")
        by_age = self.hello["declares"].get("retention") == "age"
        age = {"max_age_ms": request["config"].get("maxAgeMs", USUAL_AGE_MS)} if by_age else {}
        try:
            self.instance = self.factory(request["dir"], max_bytes, keep, **age)
        except ValueError:
            raise Refused("invalid_config") from None

    def _accepts(self, value: object, limit: str) -> bool:
        return type(value) is int and self._limits[f"min{limit}"] <= value <= self._limits[f"max{limit}"]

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
