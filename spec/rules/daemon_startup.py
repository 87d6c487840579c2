"""Judges a command line and an endpoint: both are decided before any span."""

import re

from tailproof.spec.history import Json, Reply
from tailproof.spec.rules.daemon_terms import LIMITS, TOKEN, show
from tailproof.spec.rules.old_judge import Judge

_ON, _OFF = ("--trace", "--trace=true"), ("--no-trace", "--trace=false")
_PLAIN = re.compile(r"https?://(127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[^?#]*)?")
_ODD_SPELLING = re.compile(
    r"https?://@?(127\.0\.0\.1|\[::1\]|127\.1|\[0:0:0:0:0:0:0:1\])(:[0-9]+)?(/[^?#]*)?\??#?"
)


def parsed_flags(argv: list[str], env: str | None) -> Json:
    trace = env == "1"
    rest: list[str] = []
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


def judge_endpoint(judge: Judge, reply: Reply) -> None:
    accept = must_accept(judge.config)
    if accept is False or (accept and "threw" not in reply.body and not judge.config.keys() & LIMITS):
        token = judge.config.get("token", "(absent)").replace(TOKEN, "T")
        holds = reply.ok if accept else reply.body.get("refused") == "invalid_config"
        expected = f"{judge.config['endpoint']!r} with the token {token!r} to be "
        seen = "it accepted" if reply.ok else show(reply.body).replace(TOKEN, "T")
        judge.check("daemon.endpoint", holds, expected + ("accepted" if accept else "invalid_config"), seen)


def judge_flags(judge: Judge, fields: Json, body: Json) -> None:
    expected = parsed_flags(fields["argv"], fields["env"])
    seen = {key: body.get(key) for key in expected}
    holds = seen["trace"] is expected["trace"] and (seen["rest"] or []) == expected["rest"]
    judge.check("daemon.flags", holds, f"{show(expected)} for {show(fields)}", show(seen))
