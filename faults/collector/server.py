"""The collector's HTTP server. It does no I/O itself: a `Network` carries its bytes.

Each `Connection` parses the requests of one client and records them in the history. A complete request is
answered as the collector's current behaviour says (`answers.py`); under "stall" and "drip" it stays open.
Each instance of the writer gets a listener of its own, and only the newest listener records anything.
"""

import itertools
from collections import Counter
from collections.abc import Callable

import h11

from tailproof.faults.collector.answers import ANSWERS, Answer
from tailproof.faults.collector.network import IPV4, Link, Network
from tailproof.faults.collector.otlp import MAX_BODY_BYTES, PROTOBUF, decode, inflate, is_protobuf
from tailproof.faults.gate import Recorder
from tailproof.spec.history import CollectorChanged, PostAbandoned, PostAnswered, Posted, WireSpan

MOVED = "/moved"  # redirects lead here, on the same listener
MAX_REPEATS = 3  # a client that sends one body more often is left waiting, so that it cannot spin


class Collector:
    max_repeats = MAX_REPEATS

    def __init__(self, network: Network, record: Recorder, now: Callable[[], float]) -> None:
        self.network, self.record, self.now = network, record, now
        self.behaviour = "accept"
        self.address = ""  # of the newest listener. The others accept anything, and record nothing.
        self.drip_seconds = 0.1
        self.next_number = itertools.count().__next__
        self.bodies: Counter[int] = Counter()
        self.waiting: list[Connection] = []
        self._times: int | None = None

    def retire(self) -> None:
        """The writer's instance has ended. Stop recording, so that no late request counts for the next."""
        self.address = ""
        for connection in list(self.waiting):
            connection.respond("accept")

    def listen(self, host: str = IPV4) -> str:
        address: str = self.network.listen(host, lambda link: Connection(self, link, address).receive)
        self.address = address
        return address

    def behave(self, behaviour: str, times: int | None = None) -> None:
        """Answer the open and future requests in this way. After `times` requests, accept them again."""
        self.behaviour, self._times = behaviour, times
        self.record(CollectorChanged(behaviour in ANSWERS and ANSWERS[behaviour].succeeds, self.now()))
        for connection in list(self.waiting):
            if connection in self.waiting:  # when `times` runs out, the rest are accepted at once
                self.serve(connection)

    def decode(self, headers: dict[str, str], body: bytes) -> list[WireSpan]:
        return decode(headers, body)

    def serve(self, connection: "Connection") -> None:
        if self.behaviour == "drip":
            connection.start_dripping()
        elif self.behaviour != "stall":
            connection.respond(self.behaviour)
            if self._times is not None:
                self._times -= 1
                if not self._times:
                    self.behave("accept")

    def close(self) -> None:
        self.address = ""
        self.waiting.clear()
        self.network.close()


class Connection:
    """One connection of a client."""

    def __init__(self, collector: Collector, link: Link, address: str) -> None:
        self._collector, self._link, self._address = collector, link, address
        self._http = h11.Connection(h11.SERVER)
        self._request: h11.Request | None = None
        self._body = bytearray()
        self.number = -1  # of its latest request
        self.content_type = "application/json"  # likewise, for an answer in kind
        self.is_dripping = self._closed = False

    @property
    def _is_recorded(self) -> bool:
        return self._address == self._collector.address

    def receive(self, data: bytes) -> None:
        if not data:
            if self in self._collector.waiting:
                self._collector.waiting.remove(self)
                self._collector.record(PostAbandoned(self.number, self._collector.now()))
            self._hang_up()
        elif not self._closed:
            self._http.receive_data(data)
            try:
                while not self._closed and self._handle(self._http.next_event()):
                    pass
            except h11.RemoteProtocolError as error:
                self._record_request(self._request, b"", [], f"a broken HTTP request: {error}")
                self._hang_up()

    def _handle(self, event: object) -> bool:
        """Handle one event of the HTTP parser. False if the parser needs more data."""
        if isinstance(event, h11.Request):
            self._request, self._body = event, bytearray()
            if self._http.they_are_waiting_for_100_continue:
                self._send(h11.InformationalResponse(status_code=100, headers=[]))
        elif isinstance(event, h11.Data):
            self._body += event.data
            if len(self._body) > MAX_BODY_BYTES:
                raise h11.RemoteProtocolError(f"a body of more than {MAX_BODY_BYTES:,} bytes")
        elif isinstance(event, h11.EndOfMessage):
            self._on_complete_request()
        else:
            return False
        return True

    def _on_complete_request(self) -> None:
        assert self._request
        collector, headers = self._collector, dict(_headers(self._request))
        if is_protobuf(headers):
            self.content_type = PROTOBUF
        body, spans, flaw = bytes(self._body), [], None
        try:
            body = inflate(headers, body)
            spans = collector.decode(headers, body)
        except ValueError as error:
            flaw = str(error)
        self._record_request(self._request, body, spans, flaw)
        collector.waiting.append(self)
        collector.bodies[hash(body)] += 1
        if not self._is_recorded or self._request.target == MOVED.encode():
            self.respond("accept")
        elif collector.bodies[hash(body)] <= collector.max_repeats:
            collector.serve(self)

    def _record_request(
        self, request: h11.Request | None, body: bytes, spans: list[WireSpan], flaw: str | None
    ) -> None:
        self.number = self._collector.next_number()
        if self._is_recorded:
            method, target = (request.method.decode(), request.target.decode()) if request else ("", "")
            headers, now = _headers(request) if request else [], self._collector.now()
            self._collector.record(
                Posted(self.number, method, target, headers, body, spans, flaw, target == MOVED, now)
            )

    def start_dripping(self) -> None:
        """Begin a 200 response whose body grows by one space at a time, and does not end."""
        if not self.is_dripping:
            self.is_dripping = True
            self._send(h11.Response(status_code=200, headers=[("Content-Type", self.content_type)]))
            self._drip(self.number)

    def _drip(self, number: int) -> None:
        if self in self._collector.waiting and number == self.number:
            self._send(h11.Data(b" "))
            self._collector.network.call_later(self._collector.drip_seconds, lambda: self._drip(number))

    def respond(self, name: str) -> None:
        if self.is_dripping:  # the status has been sent, so all that is left is to finish or not
            name = "accept" if ANSWERS[name].succeeds else "hang-up"
        self.give(name, ANSWERS[name])

    def give(self, name: str, answer: Answer, not_before: float | None = None) -> None:
        collector = self._collector
        collector.waiting.remove(self)
        if self._is_recorded:
            collector.record(PostAnswered(self.number, name, answer.succeeds, collector.now(), not_before))
        if answer.interim and self._http.their_http_version != b"1.0":  # which has no such responses
            self._send(*(h11.InformationalResponse(status_code=code, headers=[]) for code in answer.interim))
        if answer.framing in ("length", "chunked"):
            self._respond_properly(answer)
            return
        head = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n"
        raw = {
            "close": head + b"Connection: close\r\n\r\n{}",
            "cut": head + b"Content-Length: 20\r\n\r\n{}",
            "cut-chunked": head + b"Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n",
            "garbage": b"this is not HTTP\r\n\r\n",
        }
        self._link.send(raw.get(answer.framing, b""))
        self._hang_up()

    def _respond_properly(self, answer: Answer) -> None:
        body = answer.body if isinstance(answer.body, bytes) else answer.body.encode()
        headers = [("Content-Type", answer.content_type)]
        if answer.framing == "length":
            headers.append(("Content-Length", str(len(body))))
        if answer.status in (302, 307, 308):
            headers.append(("Location", f"http://{self._address}{MOVED}"))
        if answer.retry_after is not None:
            headers.append(("Retry-After", answer.retry_after))
        head = [] if self.is_dripping else [h11.Response(status_code=answer.status, headers=headers)]
        bodiless = self._request and self._request.method in (b"HEAD", b"CONNECT")
        self._send(*head, *([] if bodiless else [h11.Data(body), h11.EndOfMessage()]))
        self.is_dripping = False
        if self._http.states == {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            self._http.start_next_cycle()
        else:
            self._hang_up()

    def _send(self, *events: h11.Event) -> None:
        self._link.send(b"".join(self._http.send(event) or b"" for event in events))

    def _hang_up(self) -> None:
        if not self._closed:
            self._closed = True
            self._link.close()


def _headers(request: h11.Request) -> list[tuple[str, str]]:
    return [(name.decode(), value.decode("latin-1")) for name, value in request.headers]
