"""The rules of the hazard `power`, as `power.md` states them.

storage     what has reached the disk, and the states that a loss of power can leave
formats     where each profile keeps its records
promises    the records that every such state must have
unended     the unended lines that a state has
observer    keeps these up to date from a history, and tells of `moments`
profiles    what each profile adds to the observer
checkers    the rules
"""

from tailproof.spec.rules import daemon, mirror, rotating, sink
from tailproof.spec.rules.judge import ObserverT, Rules
from tailproof.spec.rules.observer import Observer
from tailproof.spec.rules.power import profiles
from tailproof.spec.rules.power.checkers import checkers

_RENAMED = {
    "common.no-throw": "power.no-throw",
    "common.no-hang": "power.no-throw",
    "rotating.cap": "power.cap",
    "rotating.recovers": "power.recovers",
}


def _under_power(plain: Rules[Observer], observer: type[ObserverT]) -> Rules[ObserverT]:
    return Rules(observer, *plain.modules, checkers, faultless=plain.faultless, renamed=_RENAMED)


SINK_RULES = _under_power(sink.RULES, profiles.SinkPowerObserver)
MIRROR_RULES = _under_power(mirror.RULES, profiles.MirrorPowerObserver)
DAEMON_RULES = _under_power(daemon.RULES, profiles.DaemonPowerObserver)
ROTATING_RULES = _under_power(rotating.RULES, profiles.RotatingPowerObserver)
