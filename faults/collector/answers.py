"""The responses that the collector can give, by the names that scenarios use."""

from dataclasses import dataclass
from typing import Literal

from tailproof.spec.rules.daemon.terms import SECRET, TOKEN

LARGEST_RESPONSE_BYTES = 4 * 1024 * 1024  # a client may read this much, as OTLP recommends


@dataclass(frozen=True)
class Answer:
    """`succeeds` is whether the client must count its batch as delivered.

    `framing` is how the response ends: properly, by its length, by chunks or by closing the connection; or
    cut off, not sent at all, or not HTTP.
    """

    succeeds: bool
    body: str | bytes = "{}"
    status: int = 200
    framing: Literal["length", "chunked", "close", "cut", "cut-chunked", "none", "garbage"] = "length"
    interim: tuple[int, ...] = ()  # the statuses of 1xx responses that go before it
    content_type: str = "application/json"
    retry_after: str | None = None


def _object_of(size: int) -> str:
    """A JSON object of exactly that many bytes."""
    return '{"padding":"' + "x" * (size - 14) + '"}'


ANSWERS = {
    "accept": Answer(True, '{"partialSuccess":{}}'),
    "accept-empty": Answer(True, ""),
    "accept-chunked": Answer(True, framing="chunked"),
    "accept-and-close": Answer(True, framing="close"),
    "accept-large": Answer(True, _object_of(8191)),
    "accept-with-warning": Answer(
        True, f'{{"partialSuccess":{{"rejectedSpans":"0","errorMessage":"{SECRET}"}}}}'
    ),
    "accept-zero-rejected": Answer(True, '{"partialSuccess":{"rejectedSpans":0}}'),
    "interim-then-accept": Answer(True, interim=(102, 103)),
    "interim-then-500": Answer(False, status=500, interim=(103,)),
    "interim-then-hang-up": Answer(False, framing="none", interim=(102,)),
    "status-300": Answer(False, status=300),
    "redirect-302": Answer(False, status=302),
    "status-304": Answer(False, "", 304),
    "redirect-307": Answer(False, status=307),
    "redirect-308": Answer(False, status=308),
    "status-400": Answer(False, f'{{"code":3,"message":"{SECRET}"}}', 400),
    "status-401": Answer(False, f'{{"code":16,"message":"wrong token: {TOKEN}"}}', 401),
    "status-404": Answer(False, status=404),
    "status-413": Answer(False, status=413),
    "status-429": Answer(False, status=429, retry_after="0"),
    "status-500": Answer(False, status=500),
    "status-503": Answer(False, "", 503, retry_after="0"),
    "reject-string": Answer(False, f'{{"partialSuccess":{{"rejectedSpans":"1","errorMessage":"{SECRET}"}}}}'),
    "reject-number": Answer(False, '{"partialSuccess":{"rejectedSpans":1}}'),
    "malformed": Answer(False, '{"partialSuccess":'),
    "trailing-text": Answer(False, "{} and more"),
    "flood": Answer(False, _object_of(LARGEST_RESPONSE_BYTES + 1)),
    "flood-chunked": Answer(False, "{}" + " " * (LARGEST_RESPONSE_BYTES - 1), framing="chunked"),
    "hang-up": Answer(False, framing="none"),
    "cut": Answer(False, framing="cut"),
    "cut-chunked": Answer(False, framing="cut-chunked"),
    "garbage": Answer(False, framing="garbage"),
}
SLOW = ("stall", "drip")  # these leave a request unanswered until the collector's behaviour changes
