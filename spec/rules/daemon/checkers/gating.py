"""The switches and who may turn them: `daemon.gating`, `daemon.access` and `daemon.setting`."""

from functools import partial

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks, Hidden
from tailproof.spec.rules.daemon.checkers.commands import right_answer, turns_on_form
from tailproof.spec.rules.daemon.model import Cause, Fate
from tailproof.spec.rules.daemon.moments.export import RequestArrived, SentUnqueued
from tailproof.spec.rules.daemon.moments.file import (
    NeverWritten,
    RestedAfterSpans,
    RestedWhileOff,
    SpanStoredAgain,
)
from tailproof.spec.rules.daemon.moments.replies import (
    CommandAnswered,
    ExporterReported,
    SeenNowhere,
    SwitchReported,
    TwiceInRing,
)
from tailproof.spec.rules.daemon.moments.spans import Stray
from tailproof.spec.rules.daemon.terms import TRACE, show

checkers = Checkers()

# A report shows each switch in its true position. That falls under the rule for what put it there.
RULE_OF = {
    Cause.DEFAULT: "common.defaults",
    Cause.CONFIG: "daemon.gating",
    Cause.OPT_IN: "daemon.access",
    Cause.SETTING: "daemon.setting",
}


def _unless_explained(wrong_switch: Cause | None, check: Check) -> Check | Hidden:
    """Once a switch is known to be wrong, what follows from it is no failure of its own."""
    return Hidden(RULE_OF[wrong_switch]) if wrong_switch and not check.holds else check


def a_switch_is_reported_truly(cause: Cause, switch: SwitchReported) -> Checks:
    if switch.cause is not cause:
        return
    if switch.shown is switch.position:
        yield HELD
    else:
        expected = f"{switch.field} {show(switch.position)} after {switch.after}"
        yield _unless_explained(
            switch.wrong_switch, Check(False, expected, f"{switch.field} {show(switch.shown)}")
        )


for _cause, _rule in RULE_OF.items():
    checkers.rule(_rule, SwitchReported)(partial(a_switch_is_reported_truly, _cause))


@checkers.rule("daemon.gating", ExporterReported)
def the_exporter_is_reported_truly(exporter: ExporterReported) -> Checks:
    expected = "loopback" if exporter.has_endpoint else "off"
    if exporter.shown != expected:
        yield Check(False, f"exporter {show(expected)}", f"exporter {show(exporter.shown)}")


@checkers.rule("daemon.gating", Stray)
def only_a_live_span_that_has_ended_is_recorded(stray: Stray) -> Checks:
    seen = f"{show(stray.copy)} in {stray.where}"
    if span := stray.of_fate(Fate.OPEN):
        yield Check(False, f"nothing of {span.label} before its end", seen)
    elif span := stray.of_fate(Fate.GATED):
        expected = f"no {span.label}, given the switches at its start and end"
        yield _unless_explained(stray.wrong_switch, Check(False, expected, seen))


@checkers.rule("daemon.gating", SeenNowhere)
def a_live_span_is_recorded(missing: SeenNowhere) -> Checks:
    if not missing.write_failed:
        check = Check(False, f"{missing.span.label} to be recorded", "no such span in the ring or the file")
        yield _unless_explained(missing.wrong_switch, check)


@checkers.rule("daemon.gating", NeverWritten)
def a_recorded_span_is_written(missing: NeverWritten) -> Checks:
    if not (missing.near_cap or missing.after_failure):
        check = Check(False, f"{missing.span.label} in the file", "no line for it")
        yield _unless_explained(missing.wrong_switch, check)


@checkers.rule("daemon.gating", RestedAfterSpans)
def the_switches_were_put_to_the_test(_: RestedAfterSpans) -> Checks:
    yield HELD


@checkers.rule("daemon.gating", TwiceInRing)
def a_span_is_recorded_once(twice: TwiceInRing) -> Checks:
    yield Check(False, f"{twice.span.label} to be recorded once", "two copies in the ring")


@checkers.rule("daemon.gating", SpanStoredAgain)
def a_second_end_does_nothing(again: SpanStoredAgain) -> Checks:
    if again.span.ends > 1:
        yield Check(False, f"{again.span.label} to be recorded by its first end only", "a second line for it")


@checkers.rule("daemon.gating", SentUnqueued)
def nothing_recorded_with_the_setting_off_is_exported(sent: SentUnqueued) -> Checks:
    yield Check(
        False, f"no export of {sent.span.label}, recorded with the setting off", "a request with that span"
    )


@checkers.rule("daemon.gating", RestedWhileOff)
def off_creates_no_file(rest: RestedWhileOff) -> Checks:
    check = Check(not rest.file_exists, f"no {TRACE} while all is off", "a file of that name")
    yield _unless_explained(rest.wrong_switch, check)


@checkers.rule("daemon.gating", RequestArrived)
def off_sends_no_request(request: RequestArrived) -> Checks:
    if not request.ever_on:
        check = Check(
            False, "no request while all is off", f"a {request.post.method} to {request.post.target}"
        )
        yield _unless_explained(request.wrong_switch, check)


@checkers.rule("daemon.access", CommandAnswered)
def a_command_is_allowed_as_the_table_says(answered: CommandAnswered) -> Checks:
    if not (turns_on_form(answered, "trace.query") or turns_on_form(answered, "trace.record")):
        yield right_answer(answered)


@checkers.rule("daemon.access", Stray)
def a_forbidden_sample_has_no_effect(stray: Stray) -> Checks:
    if span := stray.of_fate(Fate.FORBIDDEN):
        expected = f"nothing of {span.label}, a sample from a connection that has not opted in"
        yield Check(False, expected, f"{show(stray.copy)} in {stray.where}")
