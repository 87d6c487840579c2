"""The fixed scenarios for a logger that rotates or prunes by time.

They are code and not files, because each wait depends on the logger's period. Their zones lie far to either
side of UTC and have no daylight saving, which is left to the hazard `clock`.
"""

from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from tailproof.spec.calendar_script import Script
from tailproof.spec.history import CallKind
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Close, Flush, Kill, Restart
from tailproof.spec.steps.peers import PeerEmit, Resume
from tailproof.spec.steps.rotating import Emit, Tear

CAP = 1000
ZONES = ("Asia/Tokyo", "America/Phoenix")
SMALL = Emit(bytes=60)  # several of these are far from filling a file
LARGE = Emit(bytes=CAP * 6 // 10)  # each needs a file of its own


def _through_each_period(script: Script, record: Emit) -> None:
    for _ in range(7):
        end = script.next_period
        script.do(record).wait(1 / 3).do(record).wait(1 / 3).do(record)
        script.wait_until_just_before(end).do(record, Flush()).wait_until_just_after(end)
    script.do(record)


def _restarts_within_a_period(script: Script, record: Emit) -> None:
    for _ in range(6):
        script.do(record).wait(1 / 4).do(Restart(), record, Close()).wait(1 / 4).do(record, Restart(), record)
        script.wait_for_the_next_period()
    script.do(record)


def _a_short_run_in_each_period(script: Script, record: Emit) -> None:
    for _ in range(9):
        script.do(record, Close()).wait(1)


def _restarts_beside_the_end_of_a_period(script: Script, record: Emit) -> None:
    for _ in range(2):
        script.do(record).wait_until_just_before(script.next_period).do(Restart())
        script.wait_for_the_next_period().do(record, Flush())
        script.wait_for_the_next_period().do(Restart(), record)
        script.wait_until_just_before(script.next_period).do(record, Close())
        script.wait_for_the_next_period()
    script.do(record)


def _a_period_without_a_record(script: Script, record: Emit) -> None:
    for _ in range(3):
        script.do(record, Close()).wait(1).do(Restart(), Close()).wait(1)
        script.do(record).wait(1).do(Flush()).wait(1)
    script.do(record)


def _idle_while_running(script: Script, record: Emit) -> None:
    for idle in 1, 1, 2, 7, 1, 3.5, 1, 1:
        script.do(record, record, record, Flush()).wait(idle)
    script.do(record, Restart(), record)


def _idle_while_stopped(script: Script, record: Emit) -> None:
    for idle in 2, 7, 3.5:
        script.do(record).wait(1).do(record).wait(1).do(record, Close()).wait(idle).do(record, Flush())
    script.wait(1).do(record)


def _many_files_expire_at_once(script: Script, record: Emit) -> None:
    for _ in range(7):
        script.do(record, record, record).wait(1)
    script.do(Flush()).wait(20).do(Restart(), record, record, record, Flush()).wait(1).do(
        record, record, record
    )


def _a_fragment_and_a_later_period(script: Script, record: Emit) -> None:
    """Ending the fragment changes the file's time."""
    script.do(record, record, Tear()).wait(1).do(record, Flush()).wait(1).do(record)


def _ages(script: Script, record: Emit) -> None:
    """Records from the last moment of a period are the first to go too early."""
    for period in range(14):
        end = script.next_period
        script.do(record, Flush()).wait_until_just_before(end).do(record)
        script.do(Restart() if period % 4 == 3 else Flush()).wait_until_just_after(end)


def _a_dozen_files_in_one_period(script: Script, record: Emit) -> None:
    dozen = Emit(bytes=LARGE.bytes, count=12, paced=True)
    script.do(record).wait(1).do(dozen, Restart(), LARGE, LARGE, Flush()).wait(1).do(record, LARGE, LARGE)
    script.do(Close()).wait(1).do(record, dozen).wait(1).do(record)


def _kills(script: Script, record: Emit) -> None:
    for _ in range(4):
        script.do(record, Flush(), Kill(), record, Flush(), Kill()).wait(1).do(record).wait(1)
    script.do(record)


# Each with the values of `keep` under which it is played.
_SCRIPTS: dict[Callable[[Script, Emit], None], tuple[int, ...]] = {
    _through_each_period: (3,),
    _restarts_within_a_period: (3, 12),
    _a_short_run_in_each_period: (3,),
    _restarts_beside_the_end_of_a_period: (4,),
    _a_period_without_a_record: (3,),
    _idle_while_running: (3, 5),
    _idle_while_stopped: (3, 5),
    _many_files_expire_at_once: (8,),
    _a_fragment_and_a_later_period: (3,),
    _ages: (2, 4, 12),
    _a_dozen_files_in_one_period: (3, 20),
    _kills: (3,),
}


def scenarios_of_time(declared: Declared, hazards: tuple[str, ...]) -> dict[str, Scenario]:
    if hazards == ("peers",):
        return {f"time-paused-before-{call}": _paused(declared, call) for call in ("lock", "write")}
    scenarios: dict[str, Scenario] = {}
    for write, keeps in () if hazards else _SCRIPTS.items():
        for keep in keeps:
            script = _new_script(declared, ZONES[len(scenarios) % 2])
            write(script, SMALL if declared.period else LARGE)
            name = f"time{write.__name__.replace('_', '-')}-keep-{keep}"
            scenarios[name] = script.scenario({"maxBytes": CAP, "keep": keep})
    return scenarios


def _new_script(declared: Declared, zone: str) -> Script:
    """It begins with a period, a few days before the day of the month gains a digit."""
    period, local = declared.period_or_day, ZoneInfo(zone)
    start = period.next_start(datetime(2031, 5, 5, 6, tzinfo=local).timestamp(), local)
    return Script(period, start + period.seconds // 100, zone)


def _paused(declared: Declared, call: CallKind) -> Scenario:
    """A period ends while one writer is in the middle of a record, and the other rotates."""
    script = _new_script(declared, ZONES[0])
    first, second = (PeerEmit(writer=writer, flush=True) for writer in (0, 1))
    script.do(first, second).wait_until_just_before(script.next_period)
    script.do(PeerEmit(writer=0, flush=True, pause_before=call)).wait_for_the_next_period()
    script.do(second, Resume(writer=0), Resume(writer=1), Flush(), first, second)
    return script.scenario({"maxBytes": CAP, "keep": 3})
