"""The base of the Hypothesis state machines: rules that inject faults, and the link to a run.

A machine only proposes steps; a `Run` plays them and its judge decides. Under pytest a broken rule
fails an invariant. `tailproof check` runs the same machines, but collects what they find instead.

What a rule draws must not depend on the writer, or Hypothesis would call a racy writer's examples
flaky. So rules draw which boundary to aim at, such as a full file, and work out its size afterwards.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol

import hypothesis
from hypothesis import HealthCheck, Phase, Verbosity
from hypothesis import strategies as st
from hypothesis.errors import FlakyStrategyDefinition
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tailproof.engine.player import PlayableHazard
from tailproof.engine.run import PATIENCE, Run
from tailproof.engine.simulation import Simulation
from tailproof.properties import evenly
from tailproof.properties.invariants import (
    BrokenInvariant,
    BrokenInvariants,
    Pursuit,
    headline,
    headline_names,
)
from tailproof.spec.book import all_rules
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json, Role
from tailproof.spec.rules.checks import Failure
from tailproof.spec.steps.common import Close, Fault, Heal, Kill, ReadOnly, Restart, Wait
from tailproof.spec.steps.step import Step

# No ENOENT, EEXIST or ENOTDIR, which would be lies about the directory that any program may believe;
# and no EINTR or EAGAIN, which runtimes rightly retry for ever.
ERRNOS = ("EIO", "ENOSPC", "EACCES", "EDQUOT", "EPERM", "EROFS", "EMFILE", "ENFILE", "ENOMEM", "EBUSY")
RARE_ERRNOS = ("EFBIG", "ESTALE", "EXDEV")
CALLS = ("write", "rename", "open", "stat", "read", "unlink", "truncate", "chmod", "mkdir", "fsync", "link")
# Each is a little over a unit in which loggers name or age their files.
IDLE_MS = (1_500, 90_000, 3_700_000, 90_000_000)

errnos = st.sampled_from(ERRNOS + RARE_ERRNOS)
offsets = st.sampled_from([0, 1, -1])  # bytes from a boundary, such as the cap
keeps = st.sampled_from(
    [30, 1, -1, -2, 83, 150, 700]
)  # bytes of a short write; negative ones count from its end
texts = st.sampled_from(["ascii", "multibyte", "escapes"])


def fault_steps(files: tuple[Role, ...] = ("log", "other")) -> st.SearchStrategy[Fault]:
    """Any errno on any call, once or lasting; short writes; kills."""

    def fault(**fields: st.SearchStrategy[Any]) -> st.SearchStrategy[Fault]:
        file, nth = st.sampled_from([None, *files]), st.sampled_from([1, 1, 2, 3, 5])
        drawn: st.SearchStrategy[Json] = st.fixed_dictionaries({**fields, "file": file, "nth": nth})
        return drawn.map(lambda values: Fault(**values))

    calls = st.sampled_from([*CALLS, *CALLS[:5], None])
    return st.one_of(
        fault(call=calls, errno=errnos, lasting=st.booleans()),
        fault(call=calls, errno=errnos, spreads=st.booleans()),
        fault(effect=st.just("short"), keep=keeps, errno=errnos | st.none(), lasting=st.booleans()),
        fault(call=calls, effect=st.sampled_from(["kill-before", "kill-after"])),
    )


class Stop(BaseException):
    """Carries an error out of `explore`, past Hypothesis, which would take it for a failing example."""


@contextmanager
def _escaping() -> Iterator[None]:
    try:
        yield
    except (NoVerdict, TimeoutError) as error:
        raise Stop(error) from None


@dataclass
class Bench:
    """The simulation that a machine plays in, and the options of the search."""

    simulation: Simulation
    variant: "Explorable"
    raises: bool = True  # a broken rule fails an invariant
    patience: float = PATIENCE
    allows: Callable[[Step], bool] = lambda step: True  # asked before each step; TimeoutError ends the search
    ran: Callable[[Run], object] = lambda run: None  # told of each scenario that has ended
    fast: bool = False  # the driver may take shortcuts, such as acting kills out
    pursuit: Pursuit = field(default_factory=Pursuit)


class Explorable(Protocol):
    """What a machine needs of a profile and its hazards."""

    @property
    def run(self) -> type[Run]: ...

    @property
    def hazards(self) -> Sequence[PlayableHazard]: ...

    @property
    def machine(self) -> "type[Machine]": ...


class Machine(RuleBasedStateMachine):
    """A subclass calls `begin` from its `@initialize` rule, and `play` from the others."""

    profile: ClassVar[str]
    run: Run
    writer_count = 1  # how many writers `write` spreads its records over
    takes_faults = True
    takes_kills = True

    def __init__(self, bench: Bench) -> None:
        super().__init__()
        self.bench = bench
        self._stack = ExitStack()
        self._sound = False  # begun, and not interrupted in the middle of a step
        self._openings: list[Callable[[], object]] = []
        self.endings: list[Callable[[], object]] = []  # a hazard's steps to play after the last rule

    def begin(self, config: Json) -> None:
        bench, variant = self.bench, self.bench.variant
        with _escaping():
            config = variant.run.fit_config(bench.simulation, config)
        run = variant.run(bench.simulation, config, variant.hazards, patience=bench.patience, fast=bench.fast)
        self.run = self._stack.enter_context(run)
        self._sound = True
        while self._openings:
            self._openings.pop(0)()

    # For the rules of hazards, which are mixed into other machines.

    def once_begun(self, opening: Callable[[], object]) -> None:
        """Hypothesis calls the `@initialize` rules in any order, so a hazard's may come before `begin`."""
        if self._sound:
            opening()
        else:
            self._openings.append(opening)

    @property
    def cap(self) -> int:
        raise NotImplementedError

    def write(self, size: int, count: int = 1, text: str = "ascii") -> None:
        """Hand in records one by one."""
        raise NotImplementedError

    # Steps and verdicts.

    def play(self, step: Step) -> None:
        self._sound = False
        with _escaping():
            for each in self.run.fit_drawn(step):
                is_playable = self.run.simulation.setting.has_clock or not each.needs_clock
                if not self.run.over and is_playable and self.bench.allows(each):
                    self.run.play(each)
        self._sound = True

    def hold(self, name: str) -> None:
        """Fail if one of the rules that the invariant with this name checks is broken."""
        for failure in self.run.judge.failures.values():
            if self._invariant_of(failure) == name:
                self._fail(failure)

    def require(self, *rules: str) -> None:
        """Fail if one of these rules is broken; with none named, if any is."""
        for failure in self.run.judge.failures.values():
            if failure.rule in rules or not rules:
                self._fail(failure)

    def _invariant_of(self, failure: Failure) -> str:
        return headline_names(type(self)).get(failure.rule, self.whatever_else_the_book_says.__name__)

    def _fail(self, failure: Failure) -> None:
        name = self._invariant_of(failure)
        if self.bench.raises and self.bench.pursuit.take_up(name):
            self._sound = False
            raise BrokenInvariant(
                name,
                f"{failure.rule}: {all_rules()[failure.rule].summary}\n{failure.message}\n"
                f"Save this for `tailproof replay`:\n{self.run.scenario.dumps()}",
            )

    def teardown(self) -> None:
        with _escaping(), self._stack:
            while self._sound and self.endings:
                self.endings.pop(0)()
            if self._sound:
                self.run.finish()
        if self._sound:
            self.require()  # the final close may break a rule too
            with _escaping():
                self.bench.ran(self.run)

    @rule(step=fault_steps())
    def fault(self, step: Fault) -> None:
        self.play(step)

    @rule()
    def make_the_directory_read_only(self) -> None:
        self.play(ReadOnly())

    @rule()
    def heal(self) -> None:
        self.play(Heal())

    @rule(kill=st.booleans())
    def restart(self, kill: bool) -> None:
        self.play(Kill() if kill else Restart())

    @rule(ms=st.sampled_from(IDLE_MS), stop=st.sampled_from([None, Close(), Kill()]))
    def let_time_pass(self, ms: int, stop: Step | None) -> None:
        if stop and (self.takes_kills or not stop.ends_process):
            self.play(stop)
        if self.run.simulation.skips_sleep:
            self.play(Wait(ms=ms))

    @headline("common.no-throw")
    def a_read_only_directory_never_throws(self) -> None:
        """Neither a read-only directory nor any other fault makes a request throw."""

    @invariant()
    def whatever_else_the_book_says(self) -> None:
        """Checks the rules of the rule book that no `@headline` invariant names."""
        self.hold(self.whatever_else_the_book_says.__name__)


def explore(bench: Bench, seed: int, examples: int, *, steps: int = 12, shrink: bool = False) -> None:
    """Play `examples` scenarios of up to `steps` rules each. Raises `BrokenInvariants` if `bench.raises`."""
    broken: dict[str, BrokenInvariant] = {}
    while True:
        try:
            _search(replace(bench, pursuit=Pursuit(set(broken))), seed, examples, steps, shrink)
            break
        except BrokenInvariant as error:
            broken[error.name] = error
    if broken:
        raise BrokenInvariants("broken: " + ", ".join(broken), list(broken.values()))


def _search(bench: Bench, seed: int, examples: int, steps: int, shrink: bool) -> None:
    settings = hypothesis.settings(
        max_examples=examples,
        stateful_step_count=steps,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        deadline=None,
        backend=evenly.backend(seed),
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.normal if bench.raises else Verbosity.quiet,
    )
    factory: Any = hypothesis.seed(seed)(lambda: bench.variant.machine(bench))
    try:
        run_state_machine_as_test(factory, settings=settings)
    except (Stop, FlakyStrategyDefinition) as error:
        # To Hypothesis, an example that was stopped early can look like one that draws inconsistently.
        cause = error if isinstance(error, Stop) else error.__context__
        if isinstance(cause, Stop):
            raise cause.args[0] from None
        raise cause or error from None
