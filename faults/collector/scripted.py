"""The collector as the `exporter` profile uses it: for any client, and with any answer at any request."""

import json
import math
from email.utils import formatdate
from importlib import import_module
from types import ModuleType

from tailproof.faults.collector.answers import ANSWERS, SLOW, Answer
from tailproof.faults.collector.otlp import PROTOBUF, is_protobuf
from tailproof.faults.collector.server import Collector, Connection
from tailproof.spec.history import CollectorChanged, PostAbandoned, PostAnswered, WireSpan
from tailproof.spec.steps.exporter import Misbehave

SLOW_SECONDS = 0.1


def _protobuf() -> ModuleType:
    return import_module("tailproof.faults.collector.protobuf")  # it is slow to import


class ScriptedCollector(Collector):
    max_repeats = 50

    _script: Misbehave | None = None
    _served = 0  # requests since the script began
    _is_refusing = False
    _stalled: tuple[Connection, ...] = ()  # those that are to be answered when it recovers

    def decode(self, headers: dict[str, str], body: bytes) -> list[WireSpan]:
        spans: list[WireSpan] = (
            _protobuf().decode(body) if is_protobuf(headers) else super().decode(headers, body)
        )
        return spans

    def retire(self) -> None:
        """The instance has ended, so nothing more of it is recorded or counts in the script."""
        self.address, self._stalled = "", ()
        for connection in list(self.waiting):
            connection.give("hang-up", ANSWERS["hang-up"])

    def listen_anew(self) -> str:
        """For a new instance."""
        self.retire()
        self.listen()
        if self._is_refusing:
            self.network.refuse(self.address, refusing=True)
        return self.address

    def follow(self, script: Misbehave | None) -> None:
        """With None, it recovers."""
        self._script, self._served = script, 0
        self._announce()
        stalled, self._stalled = self._stalled, ()
        for connection in stalled:
            self._accept_if_waiting(connection)

    def _accept_if_waiting(self, connection: Connection) -> None:
        if connection in self.waiting:
            self._answer(connection, "cut" if connection.is_dripping else "accept")

    def _announce(self) -> None:
        script = self._script
        refusing = bool(script and script.answer == "refuse" and self._served >= script.after)
        if refusing != self._is_refusing and self.address:
            self.network.refuse(self.address, refusing=refusing)
        while refusing and self.waiting:
            self.record(PostAbandoned(self.waiting.pop().number, self.now()))
        self._is_refusing = refusing
        self.record(CollectorChanged(script is None, self.now(), refusing))

    def serve(self, connection: Connection) -> None:
        script, self._served = self._script, self._served + 1
        if not script or self._served <= script.after or script.answer == "refuse":
            self._answer(connection, "accept")
            if script and script.answer == "refuse":  # once the client has read that answer
                self.network.call_later(0, self._announce)
            return
        if script.answer in SLOW:
            self.record(PostAnswered(connection.number, script.answer, False, self.now()))
            self._stalled += (connection,) * (script.times is None)
            if script.answer == "drip":
                connection.start_dripping()
        elif script.answer == "slow":
            self.record(PostAnswered(connection.number, "slow", True, self.now()))
            self.network.call_later(SLOW_SECONDS, lambda: self._accept_if_waiting(connection))
        elif script.answer == "status":
            self._answer_with_status(connection, script)
        else:
            self._answer(connection, script.answer)
        if self._served - script.after == script.times:
            self.follow(None)

    def _answer(self, connection: Connection, name: str) -> None:
        if connection.is_dripping:  # the status has been sent
            connection.give(name, ANSWERS["hang-up"])
        elif name in ("accept", "warning", "partial"):
            body = _success(connection.content_type, name)
            connection.give(name, Answer(True, body, content_type=connection.content_type))
        else:
            connection.give(name, ANSWERS[name])

    def _answer_with_status(self, connection: Connection, script: Misbehave) -> None:
        header = not_before = None
        if script.retry_after is not None:
            header, not_before = str(script.retry_after), self.now() + script.retry_after
            if script.as_date:
                not_before = math.floor(not_before)
                header = formatdate(not_before, usegmt=True)
        content_type = connection.content_type
        body = b"" if content_type == PROTOBUF else b"{}"  # an empty Status
        answer = Answer(False, body, script.status, content_type=content_type, retry_after=header)
        connection.give(f"status-{script.status}", answer, not_before)


def _success(content_type: str, name: str) -> bytes:
    rejected, message = int(name == "partial"), "a message from the collector"
    if content_type == PROTOBUF:
        return b"" if name == "accept" else bytes(_protobuf().partial_success(rejected, message))
    partial = {"partialSuccess": {"rejectedSpans": str(rejected), "errorMessage": message}}
    return json.dumps({} if name == "accept" else partial).encode()
