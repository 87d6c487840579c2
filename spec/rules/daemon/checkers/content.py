"""What must not get out: `daemon.content-free` and `daemon.token`."""

import json

from tailproof.spec.history import Posted
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.daemon.checkers.commands import right_answer, turns_on_form
from tailproof.spec.rules.daemon.checkers.otlp import has_attributes, wanted_attributes, was_sound
from tailproof.spec.rules.daemon.model import Fate
from tailproof.spec.rules.daemon.moments.export import RequestArrived
from tailproof.spec.rules.daemon.moments.file import BytesStored
from tailproof.spec.rules.daemon.moments.replies import CommandAnswered, RepliedWithToken, Reported
from tailproof.spec.rules.daemon.moments.spans import Copied, Exported, Stray
from tailproof.spec.rules.daemon.terms import SECRET, TOKEN, show

checkers = Checkers()


def _texts_of(post: Posted) -> list[tuple[str, str]]:
    """All of a request but the header for the token, by where it is."""
    headers = [(f"the header {name}", value) for name, value in post.headers if name != "authorization"]
    return [*headers, ("the body", post.body.decode(errors="replace")), ("the URL", post.target)]


@checkers.rule("daemon.content-free", Copied)
def a_span_has_nothing_outside_its_schema(copied: Copied) -> Checks:
    if copied.foreign or (copied.as_given and not copied.fits_schema):
        expected = (
            "no key or text from outside the schema" if copied.foreign else "a span that fits the schema"
        )
        yield Check(False, expected, f"{show(copied.copy)} in {copied.where}")
    elif copied.as_given:
        yield HELD


@checkers.rule("daemon.content-free", Stray)
def an_invalid_span_is_dropped(stray: Stray) -> Checks:
    seen = f"{show(stray.copy)} in {stray.where}"
    if span := stray.of_fate(Fate.INVALID):
        yield Check(False, f"{span.label} to be dropped for its metadata", seen)
    elif span := stray.of_fate(Fate.MALFORMED):
        yield Check(False, f"nothing of {span.label}, a sample that is refused", seen)
    elif not stray.span and stray.any_invalid:  # repairing its metadata may have cost it its number
        yield Check(False, "only spans that were handed in, and valid", seen)


@checkers.rule("daemon.content-free", CommandAnswered)
def a_sample_that_departs_from_its_form_is_refused(answered: CommandAnswered) -> Checks:
    if turns_on_form(answered, "trace.record"):
        yield right_answer(answered)


@checkers.rule("daemon.content-free", Reported)
def a_report_has_no_error_text(reported: Reported) -> Checks:
    beside_spans = {**reported.report, "spans": "..."}
    if SECRET in repr(beside_spans):
        yield Check(False, "no error text in a report", show(beside_spans))


@checkers.rule("daemon.content-free", RequestArrived)
def a_request_has_no_error_text(request: RequestArrived) -> Checks:
    for place, text in _texts_of(request.post):
        yield Check(SECRET not in text, "no content in a request", f"the text {SECRET!r} in {place}")


@checkers.rule("daemon.content-free", Exported)
def an_exported_span_has_no_other_attribute(exported: Exported) -> Checks:
    wanted, sent = wanted_attributes(exported), exported.wire.attributes
    if not (was_sound(exported.span) and has_attributes(exported, wanted)):
        return
    if len(exported.attributes) == len(sent) == len(wanted) or TOKEN in repr(sent):  # that is daemon.token's
        yield HELD
    else:
        yield Check(False, "no attribute from outside the schema", f"{show(sent)} for {exported.span.label}")


@checkers.rule("daemon.token", RequestArrived)
def the_token_is_sent_as_a_bearer(request: RequestArrived) -> Checks:
    if request.post.method:  # a broken HTTP request has none, and no headers
        values = [value for name, value in request.post.headers if name == "authorization"]
        sent = [(scheme.lower(), token) for scheme, _, token in (value.partition(" ") for value in values)]
        seen = f"Authorization {show(values)}" if values else "no such header"
        yield Check(sent == [("bearer", TOKEN)], "one header Authorization: Bearer TOKEN", seen)


@checkers.rule("daemon.token", RequestArrived)
def the_token_is_nowhere_else_in_a_request(request: RequestArrived) -> Checks:
    for place, text in _texts_of(request.post):
        yield Check(TOKEN not in text, "the token in its header only", f"the token in {place}")


@checkers.rule("daemon.token", BytesStored)
def the_token_is_in_no_file(stored: BytesStored) -> Checks:
    yield Check(TOKEN.encode() not in stored.data, "no token in a file", f"the token in {stored.name}")


@checkers.rule("daemon.token", RepliedWithToken)
def the_token_is_in_no_reply(replied: RepliedWithToken) -> Checks:
    reply = replied.reply
    yield Check(
        TOKEN not in json.dumps(reply.body), "no token in a reply", f"the token in the reply to {reply.op}"
    )
