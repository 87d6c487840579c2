"""What every judge shares: the tally of checks and failures, and the rules common to all profiles.

A judge folds a history into verdicts, one record at a time. A record of class `Reply` goes to the
method `on_reply`, and so on; a record with no such method is ignored.

After a failure a judge takes what it saw as the new truth and goes on, so that one broken rule
neither hides the others nor is charged to them. If it cannot, it sets `lost`.
"""

from collections import Counter
from typing import ClassVar

from tailproof.spec.history import (
    Call,
    Died,
    Files,
    Healed,
    Hindered,
    Hung,
    Json,
    Killed,
    Record,
    Reply,
    Request,
    Rest,
    Setting,
    Stepped,
)
from tailproof.spec.lines import is_count
from tailproof.spec.rules.checks import Failure


class Judge:
    # Rules that apply only without a fault. One explains a failure only if it fails in the same steps too.
    faultless_rules: ClassVar[tuple[str, ...]] = ()

    def __init__(self, setting: Setting) -> None:
        self.setting = setting
        self.checks: Counter[str] = Counter()
        self.failures: dict[str, Failure] = {}
        self.lost = False  # nothing further can be judged, so the scenario ends
        self.hidden: dict[str, str] = {}
        self.step = 0
        self.config: Json = {}  # of the newest instance
        self.faulted = False  # a fault or kill so far in the scenario
        self.instance_faulted = False  # a fault since the newest `open`
        self.unseen_faults = 0  # obstacles of the portable injector that provably cost an event
        self._obstacle_set = False
        self._files_at_rest: Files = {}
        self._emitted_into_obstacle = False

    @property
    def observer(self) -> "Judge":
        return self

    @property
    def gave_up(self) -> str | None:
        return "the files could no longer be followed" if self.lost else None

    def see(self, record: Record) -> None:
        if not self.lost:
            handler = getattr(self, "on_" + type(record).__name__.lower(), None)
            if handler:
                handler(record)

    def check(
        self,
        rule: str,
        holds: bool,
        expected: str,
        seen: str,
        *,
        timing: bool = False,
        unless: str | None = None,
    ) -> bool:
        """Note that the rule's precondition was met, and whether the rule held."""
        self.checks[rule] += 1
        if not holds and rule not in self.failures:
            self.failures[rule] = Failure(rule, self.step, expected, seen, timing, unless)
        return holds

    def fail(self, rule: str, expected: str, seen: str, *, timing: bool = False) -> None:
        self.check(rule, False, expected, seen, timing=timing)

    def note_fault(self) -> None:
        self.faulted = self.instance_faulted = True

    def check_ledger(self, stats: Json, handed_in: int, whole: int, doubtful: int = 0) -> None:
        """`common.ledger`. `doubtful` events, beside the `whole` ones, may count as stored or as lost."""
        if "ledger" in self.setting.features:
            lost = stats.get("lostEvents", "absent")
            most = handed_in - whole
            self.check(
                "common.ledger",
                is_count(lost) and most - doubtful <= lost <= most,
                f"lostEvents {most}: {handed_in} handed in, {whole} whole on disk",
                f"lostEvents {lost}",
            )

    def on_stepped(self, record: Stepped) -> None:
        self.step = record.index

    def on_request(self, request: Request) -> None:
        if request.op == "open":
            self.config = request.fields["config"]
            self.instance_faulted = self._obstacle_set
        self._emitted_into_obstacle |= self._obstacle_set and request.op == "emit"

    def on_call(self, call: Call) -> None:
        if call.injected:
            self.note_fault()

    def on_hindered(self, record: Hindered) -> None:
        self._obstacle_set = True
        self.note_fault()

    def on_healed(self, record: Healed) -> None:
        self._obstacle_set = False

    def on_killed(self, record: Killed) -> None:
        self.faulted = True

    def on_reply(self, reply: Reply) -> None:
        self.checks["common.no-hang"] += reply.op != "open"  # refusing to open shows nothing
        if "threw" in reply.body:
            self.fail("common.no-throw", f"{reply.op} to return", f"it threw: {reply.body['threw']!s:.300}")
        elif self.instance_faulted and self.setting.sees_calls:
            self.checks["common.no-throw"] += 1

    def on_died(self, record: Died) -> None:
        self.faulted = True
        self.fail("common.no-throw", "the process to live", record.how)

    def on_hung(self, record: Hung) -> None:
        seen = f"none after {record.seconds:.1f} s, with nothing held"
        self.fail("common.no-hang", f"a reply to {record.op}", seen, timing=not record.certain)

    def on_rest(self, rest: Rest) -> None:
        # Where calls are not seen, only a directory that an emit left unchanged shows that a fault fired.
        if self._emitted_into_obstacle and rest.files == self._files_at_rest:
            self.unseen_faults += 1
            self.checks["common.no-throw"] += 1
        self._files_at_rest, self._emitted_into_obstacle = rest.files, False
        if rest.descriptors is not None:
            seen = "still open: " + ", ".join(rest.descriptors)
            self.check("common.no-leak", not rest.descriptors, "no descriptor after close", seen, timing=True)
