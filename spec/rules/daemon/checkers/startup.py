"""What is decided before any span: `daemon.flags` and `daemon.endpoint`."""

import re

from tailproof.spec.history import Json, Overheard, PostAnswered
from tailproof.spec.lines import excerpt
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.daemon.moments.export import RedirectFollowed
from tailproof.spec.rules.daemon.moments.replies import EndpointTried, FlagsParsed
from tailproof.spec.rules.daemon.terms import LIMITS, TOKEN, show

_ON, _OFF = ("--trace", "--trace=true"), ("--no-trace", "--trace=false")
_PLAIN = re.compile(r"https?://(127\.0\.0\.1|\[::1\])(:[0-9]+)?(/[^?#]*)?")
_ODD_SPELLING = re.compile(
    r"https?://@?(127\.0\.0\.1|\[::1\]|127\.1|\[0:0:0:0:0:0:0:1\])(:[0-9]+)?(/[^?#]*)?\??#?"
)

checkers = Checkers()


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


@checkers.rule("daemon.flags", FlagsParsed)
def the_last_flag_decides(parsed: FlagsParsed) -> Checks:
    expected = parsed_flags(parsed.fields["argv"], parsed.fields["env"])
    seen = {key: parsed.body.get(key) for key in expected}
    holds = seen["trace"] is expected["trace"] and (seen["rest"] or []) == expected["rest"]
    yield Check(holds, f"{show(expected)} for {show(parsed.fields)}", show(seen))


@checkers.rule("daemon.endpoint", EndpointTried)
def only_a_plain_loopback_url_is_accepted(tried: EndpointTried) -> Checks:
    config, reply, accept = tried.config, tried.reply, must_accept(tried.config)
    token = config.get("token", "(absent)").replace(TOKEN, "T")
    endpoint = f"{config['endpoint']!r} with the token {token!r}"
    seen = "an open instance" if reply.ok else f"the reply {show(reply.body).replace(TOKEN, 'T')}"
    if accept is False:
        yield Check(reply.body.get("refused") == "invalid_config", f"invalid_config for {endpoint}", seen)
    elif accept and "threw" not in reply.body and not config.keys() & LIMITS:  # a limit may be refused
        yield Check(reply.ok, f"{endpoint} to be accepted", seen)


@checkers.rule("daemon.endpoint", PostAnswered)
def a_redirect_was_offered(answered: PostAnswered) -> Checks:
    if answered.answer.startswith("redirect"):
        yield HELD


@checkers.rule("daemon.endpoint", RedirectFollowed)
def a_redirect_is_never_followed(followed: RedirectFollowed) -> Checks:
    yield Check(False, "a redirect not to be followed", f"a {followed.post.method} to its address")


@checkers.rule("daemon.endpoint", Overheard)
def the_export_cannot_be_overheard(overheard: Overheard) -> Checks:
    line = excerpt(overheard.data.partition(b"\r")[0].replace(overheard.endpoint.encode(), b"ENDPOINT"))
    if overheard.on == "proxy":
        is_ours = overheard.endpoint.encode() in overheard.data  # a toolchain may use the proxy too
        yield Check(not is_ours, "the export to go straight to its endpoint", f"HTTP_PROXY get {line}")
    else:
        yield Check(b" HTTP/1." not in overheard.data, "TLS at an https endpoint", f"plain HTTP: {line}")
