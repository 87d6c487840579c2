"""Puts a Python class behind the adapter protocol."""

import json
import re
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import redirect_stdout
from typing import Any

from tailproof.hosts.callers import Callers

Json = dict[str, Any]  # not imported from spec: an adapter restarts at every kill, and must start fast

CONCURRENT = "concurrent"  # the feature of a host whose instances may be called from several threads


class Refused(Exception):
    """A refusal that the profile defines. Its argument is the code."""


class Host:
    """Answers each request with its method `op_<op>`.

    An instance is made by `factory(dir, **config)`, with the config's keys in snake_case, and a
    ValueError from it means `invalid_config`. It has `emit(event)`, `stats()` and, if it needs
    them, `flush()`, `close()` and `reopen()`. A class with the last gets the feature of that name.
    A rotating logger that declares `sessions` has `emit(record, session)`, and the `flush` of an
    exporter returns whether it succeeded.
    """

    def __init__(
        self,
        factory: Callable[..., Any],
        name: str,
        profile: str,
        features: Iterable[str] = (),
        declares: Json | None = None,
    ) -> None:
        self.factory = factory
        self.hello: Json = {"name": name, "profile": profile, "features": list(features)}
        if hasattr(factory, "reopen") and "reopen" not in self.hello["features"]:
            self.hello["features"].append("reopen")
        if declares is not None:
            self.hello["declares"] = declares
        self._has_sessions = profile == "rotating" and isinstance(declares, dict) and declares.get("sessions")
        self.instance: Any = None

    def handle(self, request: Json) -> Json:
        try:
            operation = getattr(self, f"op_{request.get('op')}", None)
            if not operation:
                raise Refused("unsupported")
            reply = {"ok": True, **(operation(request) or {})}
        except Refused as refusal:
            reply = {"ok": False, "refused": str(refusal)}
        except Exception as error:
            reply = {"ok": False, "threw": f"{type(error).__name__}: {error}"}
        return {"id": request.get("id"), **reply}

    def serve(self) -> None:
        """Answer requests on stdio until the end of input. What the class prints goes to stderr."""
        replies, replying = sys.stdout.buffer, threading.Lock()

        def answer(request: Json) -> None:
            reply = json.dumps(self.handle(request)).encode() + b"\n"
            with replying:
                replies.write(reply)
                replies.flush()

        callers = Callers(answer)
        with redirect_stdout(sys.stderr):
            for line in sys.stdin.buffer:
                try:
                    request = dict(json.loads(line))
                except (ValueError, TypeError, RecursionError):
                    print(f"a request is one JSON object a line, not {line[:80]!r}", file=sys.stderr)
                    sys.exit(2)
                if isinstance(request.get("thread"), int):
                    callers.hand_over(request)
                else:
                    answer(request)
            callers.finish()

    def op_hello(self, request: Json) -> Json:
        return self.hello

    def op_open(self, request: Json) -> None:
        config = {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in request["config"].items()}
        try:
            self.instance = self.factory(request["dir"], **config)
        except ValueError:
            raise Refused("invalid_config") from None

    def op_emit(self, request: Json) -> None:
        for event in request["events"]:
            self.emit(event)

    def emit(self, event: Any) -> None:
        if self._has_sessions:
            self.instance.emit(event["record"], event["session"])
        else:
            self.instance.emit(event)

    def op_flush(self, request: Json) -> Json | None:
        result = self.instance.flush() if hasattr(self.instance, "flush") else None
        return {"succeeded": bool(result)} if self.hello["profile"] == "exporter" else None

    def op_reopen(self, request: Json) -> None:
        if "reopen" not in self.hello["features"]:
            raise Refused("unsupported")
        self.instance.reopen()

    def op_stats(self, request: Json) -> Json:
        return {"stats": self.instance.stats()}

    def op_close(self, request: Json) -> None:
        if hasattr(self.instance, "close"):
            self.instance.close()
