"""The rules of the hazard `memory`, as `memory.md` states them.

`growth` says what it is for memory to follow the input, and `observer` follows a flood and keeps none of it.
"""

from tailproof.spec.rules import daemon, mirror, rotating
from tailproof.spec.rules.checks import Check, Checkers, Checks
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.judge import ObserverT, Rules
from tailproof.spec.rules.memory.growth import MIB, SPAN_STAGES
from tailproof.spec.rules.memory.observer import Flooded, FloodObserver
from tailproof.spec.rules.mirror.observer import MirrorObserver
from tailproof.spec.rules.observer import Observer
from tailproof.spec.rules.rotating.observer import RotatingObserver

checkers = Checkers()


@checkers.rule("memory.bounded", Flooded)
def memory_levels_off(flooded: Flooded) -> Checks:
    first, last = flooded.growth.first, flooded.growth.last
    yield Check(
        not flooded.growth.follows_the_input,
        "resident memory to level off while the disk is down",
        f"a rise from {first.resident // MIB:,} to {last.resident // MIB:,} MiB"
        f" as {last.handed_in // MIB:,} MiB were handed in, with no sign of an end",
    )


class FloodedLogger(FloodObserver, RotatingObserver):
    pass


class FloodedMirror(FloodObserver, MirrorObserver):
    pass


class FloodedDaemon(FloodObserver, DaemonObserver):
    stages = SPAN_STAGES


def _under_a_flood(plain: Rules[Observer], observer: type[ObserverT]) -> Rules[ObserverT]:
    renamed = {"common.no-throw": "memory.no-throw", "common.no-hang": "memory.no-hang"}
    return Rules(observer, *plain.modules, checkers, faultless=plain.faultless, renamed=renamed)


ROTATING_RULES = _under_a_flood(rotating.RULES, FloodedLogger)
MIRROR_RULES = _under_a_flood(mirror.RULES, FloodedMirror)
DAEMON_RULES = _under_a_flood(daemon.RULES, FloodedDaemon)
