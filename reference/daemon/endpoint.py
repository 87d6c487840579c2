"""The daemon's collector: a loopback URL, and the token for it (daemon.endpoint)."""

import re
from urllib.parse import urlsplit

from ..post import Response, post

# The path is printable ASCII without "#" and "?".
ENDPOINT = re.compile(r'(?i:https?)://(127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[!"$->@-~]*)?')
TOKEN = re.compile(r"[^\r\n]+")
BAD_ENDPOINT = "the endpoint must be a plain http(s) URL on 127.0.0.1 or [::1]"
BAD_TOKEN = "an endpoint needs a token, without line breaks"

HEADERS = {"Content-Type": b"application/json"}
AUTHORIZATION, BEARER = "Authorization", b"Bearer "


class Endpoint:
    def __init__(self, url: str, token: str | None) -> None:
        if not ENDPOINT.fullmatch(url):
            raise ValueError(BAD_ENDPOINT)
        if token is None or not TOKEN.fullmatch(token):
            raise ValueError(BAD_TOKEN)
        self._url = urlsplit(url)
        _ = self._url.port  # raises ValueError if that is out of range
        self._headers = {**HEADERS, AUTHORIZATION: BEARER + token.encode()}

    def post(self, body: bytes, seconds: float) -> Response:
        return post(self._url, self._headers, body, seconds)
