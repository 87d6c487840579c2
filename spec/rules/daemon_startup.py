"""What the book says of a command line and of an endpoint: both are decided before any span."""

import re

from tailproof.spec.history import Json

_ON, _OFF = ("--trace", "--trace=true"), ("--no-trace", "--trace=false")
_PLAIN = re.compile(r"https?://(127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[^?#]*)?")
_ODD_SPELLING = re.compile(
    r"https?://@?(127\.0\.0\.1|\[::1\]|127\.1|\[0:0:0:0:0:0:0:1\])(:[0-9]+)?(/[^?#]*)?\??#?"
)


def parsed_flags(argv: list[str], env: str | None) -> Json:
    trace, rest = env == "1", []
    for position, word in enumerate(argv):
        if word == "--":
            return {"trace": trace, "rest": rest + argv[position:]}
        if word in _ON + _OFF:
            trace = word in _ON
        else:
            rest.append(word)
    return {"trace": trace, "rest": rest}


def must_accept(config: Json) -> bool | None:
    """Whether `open` accepts the config's endpoint. None if it may go either way."""
    if not re.fullmatch(r"[^\r\n]+", config.get("token", "")):
        return False
    if _PLAIN.fullmatch(config["endpoint"]):
        return True
    return None if _ODD_SPELLING.fullmatch(config["endpoint"]) else False
