"""The rules of `common.md` that read no file. Each profile checks the others on its own files."""

from tailproof.spec.history import Died, Hung, Rest
from tailproof.spec.lines import is_count
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.observer import Answered, Counted, OutlivedObstacle

checkers = Checkers()


@checkers.rule("common.no-throw", Answered)
def a_request_returns(answered: Answered) -> Checks:
    reply = answered.reply
    if "threw" in reply.body:
        yield Check(
            answered.may_throw, f"{reply.op} to return", f"an exception: {reply.body['threw']!s:.300}"
        )
    elif answered.after_fault:
        yield HELD


@checkers.rule("common.no-throw", Died)
def the_process_lives(died: Died) -> Checks:
    yield Check(False, "the process to live", f"its end: {died.how}")


@checkers.rule("common.no-throw", OutlivedObstacle)
def an_obstacle_is_survived(moment: OutlivedObstacle) -> Checks:
    yield HELD


@checkers.rule("common.no-hang", Answered)
def a_reply_comes(answered: Answered) -> Checks:
    if answered.reply.op != "open":  # refusing to open shows nothing
        yield HELD


@checkers.rule("common.no-hang", Hung)
def no_request_hangs(hung: Hung) -> Checks:
    doing = {
        "asleep": "every thread was asleep",
        "retrying": "it only retried calls that failed",
        "busy": "it was still at work",
        "writing": "it wrote without end",
        "locked": "it waited for a lock that no writer went on to release",
    }[hung.state]
    seen = f"no reply after {hung.seconds:.1f} s; nothing was held, and {doing}"
    yield Check(
        False, f"a reply to {hung.op}", seen, timing=not hung.certain, awaits_timers=hung.state == "asleep"
    )


@checkers.rule("common.ledger", Counted)
def every_event_is_stored_or_counted(counted: Counted) -> Checks:
    lost = counted.stats.get("lostEvents", "absent")
    most = counted.handed_in - counted.whole
    yield Check(
        is_count(lost) and most - counted.doubtful <= lost <= most,
        f"lostEvents {most}: {counted.handed_in} handed in, {counted.whole} whole on disk",
        f"lostEvents {lost}",
    )


@checkers.rule("common.no-leak", Rest)
def close_leaves_no_descriptor(rest: Rest) -> Checks:
    if rest.descriptors is not None:
        seen = "a descriptor still open on " + ", ".join(rest.descriptors)
        yield Check(not rest.descriptors, "no descriptor after close", seen, timing=True)
