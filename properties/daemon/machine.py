"""The state machine of the `daemon` profile."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.faults.collector import ANSWERS, SLOW
from tailproof.profiles.daemon import inputs
from tailproof.profiles.daemon.run import SIZED_BY, DaemonRun
from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, errnos, faults, keeps, offsets
from tailproof.spec.history import Json
from tailproof.spec.rules.daemon_terms import METADATA, NAMES, SAMPLE_NAMES, SECRET, STATUSES

SHORT_DEADLINE_MS = 120
SMALL_LIMIT = 16  # a burst past a larger one is slow, so it is left to a few of the examples

COUNTS = [key for key, schema in METADATA.items() if "$ref" in schema]
ID_PREFIXES = {"sessionId": "ses", "turnId": "trn", "commandId": "cmd"}


def _bad_ids(prefix: str) -> list[object]:
    good = inputs.id_of(prefix, 1)
    wrong_letters = [good[:-1] + letter for letter in "ILOUa"]
    return [good[:-1], good + "0", good + "\n", " " + good, "abc" + good[3:], *wrong_letters, "", 7, None]


def _entries(values: dict[str, list[object]]) -> st.SearchStrategy[Json]:
    return st.sampled_from([{key: value} for key, choices in values.items() for value in choices])


good_metadata = st.lists(
    _entries({key: [0, 1, 2**31, 2**53 - 1] for key in COUNTS if key != "seq"})
    | _entries({"role": METADATA["role"]["enum"]})
    | _entries({"commandId": [inputs.id_of("cmd", number) for number in range(6)]}),
    max_size=3,
).map(lambda entries: {key: value for entry in entries for key, value in entry.items()})
bad_metadata = st.one_of(
    _entries({key: [-1, 2**53, 1.5, "1", True, None] for key in COUNTS}),
    _entries({key: _bad_ids(prefix) for key, prefix in ID_PREFIXES.items()}),
    _entries({"role": ["Main", "main\n", "mainframe", "", SECRET, 1, None]}),
    _entries({key: [SECRET, 1] for key in ("prompt", "error", "operation", "constructor", "SessionId")}),
)
metadata = st.one_of(st.none(), good_metadata.map(lambda entries: entries or None), st.none() | bad_metadata)

ids = st.sampled_from([None, 1, 1, 2])
slots = st.sampled_from([None, 1, 2])
statuses = st.sampled_from([None, *STATUSES[1:]])
connections = st.sampled_from([None, None, None, "b", "b", "remote", "viewer"])
answers = st.sampled_from(list(ANSWERS))
spans = st.fixed_dictionaries(
    {
        "name": st.sampled_from([None, "session.turn", *NAMES]),
        "session": ids,
        "turn": ids,
        "metadata": metadata,
        "operation": st.sampled_from([None, None, "user.submit", "a", "z" + "9.-" * 21]),
        "bare": st.sampled_from([False] * 5 + [True]),
    }
)
samples = st.fixed_dictionaries(
    {
        "name": st.sampled_from([None, *SAMPLE_NAMES]),
        "session": ids,
        "turn": ids,
        "metadata": metadata,
        "status": statuses,
        "durationMs": st.sampled_from([None, None, 3.25, 5000, 86_400_000]),
        "flaw": st.none()
        | st.sampled_from([*inputs.SAMPLE_FLAWS, "no-name", "no-metadata", "no-durationMs", "no-status"]),
    }
)
configs = st.fixed_dictionaries(
    {
        "daemonWide": st.sampled_from([True, True, None, False]),
        "collector": st.sampled_from(["plain", None, *inputs.COLLECTORS]),
        "ringSpans": st.sampled_from([5, 12, 1, 2, None]),
        "maxBytes": st.sampled_from([1000, 2000, 500, 300, 220, 1, None]) | st.integers(150, 900),
        "queueSpans": st.sampled_from([3, 6, 1, 2, None]),
        "batchSpans": st.sampled_from([2, 4, 1, None]),
        "deadlineMs": st.sampled_from([2000, SHORT_DEADLINE_MS, None]),
    }
).map(lambda config: {key: value for key, value in config.items() if value is not None})
switches = st.sampled_from(["setting-on", "setting-off", "opt-in", "opt-in", "opt-out", "disconnect"])
words = st.sampled_from(
    [
        "--trace",
        "--no-trace",
        "--trace=true",
        "--trace=false",
        "--",
        "run",
        "false",
        "--trace-file",
        "-trace",
        "",
    ]
)


class DaemonMachine(Machine):
    profile = "daemon"
    run: DaemonRun

    @property
    def _can_wait(self) -> bool:
        """Whether a deadline costs next to no real time."""
        return self.bench.target.setting.in_process or self.run.limit("deadlineMs") <= SHORT_DEADLINE_MS

    def _burst(self, plus: str, count: int, *, large: bool = False, **span: object) -> None:
        """Emit `count` spans more than a limit; or only that many, if the limit is too large."""
        small = large or self.run.limit(SIZED_BY[plus]) <= SMALL_LIMIT
        self.play("emit", plus=plus if small else None, count=count, **span)

    def _flip(self, switch: str, conn: str | None) -> None:
        if switch.startswith("setting"):
            self.play("setting", on=switch == "setting-on", conn=conn)
        else:
            self.play(switch, conn=conn)

    def _turn_export_on(self) -> None:
        if "collector" not in self.run.config:
            self.play("restart", config={**self.run.config, "collector": "plain"})
        if self.run.instance != "open" or not self.run.observer.model.setting:
            self.play("setting", on=True)

    def _keep_a_request_open(self, how: str) -> None:
        self._turn_export_on()
        self.play("collector", answer=how)
        self.play("emit")
        self.play("await-export")

    @initialize(config=configs, setting=st.booleans(), opt_in=st.booleans())
    def open(self, config: Json, setting: bool, opt_in: bool) -> None:
        self.begin(config)
        if setting:
            self.play("setting", on=True)
        if opt_in:
            self.play("opt-in")

    # Spans and switches.

    @rule(span=spans, status=statuses, count=st.sampled_from([None, None, 2, 3, 7]), flush=st.booleans())
    def emit(self, span: Json, status: str | None, count: int | None, flush: bool) -> None:
        self.play("emit", **span, status=status, count=count)
        if flush:
            self.play("flush")

    @rule(slot=slots, span=spans)
    def start(self, slot: int | None, span: Json) -> None:
        self.play("start", span=slot, **span)

    @rule(slot=slots, status=statuses, session=ids, metadata=metadata, error=st.booleans())
    def end(
        self, slot: int | None, status: str | None, session: int | None, metadata: Json | None, error: bool
    ) -> None:
        later = {key: value for key, value in (metadata or {}).items() if key != "seq"}
        self.play("end", span=slot, status=status, session=session, metadata=later or None, error=error)

    @rule(span=spans, flips=st.lists(st.tuples(switches, connections), max_size=3), twice=st.booleans())
    def flip_switches_inside_a_span(
        self, span: Json, flips: list[tuple[str, str | None]], twice: bool
    ) -> None:
        self.play("start", span=3, **span)
        for switch, conn in flips:
            self._flip(switch, conn)
        for _ in range(1 + twice):
            self.play("end", span=3, error=True, status="error")

    @rule(
        sessions=st.tuples(ids, ids),
        children=st.lists(spans, min_size=1, max_size=2),
        ends=st.sampled_from([1, 2]),
    )
    def open_two_turns(self, sessions: tuple[int | None, ...], children: list[Json], ends: int) -> None:
        for turn, session in enumerate(sessions, 1):
            self.play("start", span=turn, name="session.turn", session=session, turn=turn)
        for child in children:
            self.play("emit", **child)
        self.play("start", turn=ends)
        self.play("end", span=ends)
        self.play("end")
        self.play("emit", turn=ends, session=sessions[0])

    @rule(switch=switches, conn=connections)
    def flip_a_switch(self, switch: str, conn: str | None) -> None:
        self._flip(switch, conn)

    @rule(conn=connections, opt_in=st.booleans(), samples=st.lists(samples, min_size=1, max_size=3))
    def send_samples(self, conn: str | None, opt_in: bool, samples: list[Json]) -> None:
        if opt_in:
            self.play("opt-in", conn=conn)
        for sample in samples:
            self.play("sample", conn=conn, **sample)

    @rule(
        conn=connections,
        session=ids,
        limit=st.sampled_from([None, 1, 2, 3, 512, 0, 513, -1, 1.5, "2", True]),
        fill=st.sampled_from([None, 0, 1, 2]),
        large=st.sampled_from([False] * 15 + [True]),
    )
    def query(
        self, conn: str | None, session: int | None, limit: object, fill: int | None, large: bool
    ) -> None:
        if fill is not None:
            self._burst("ring", fill, large=large, session=1)
            self.play("emit", session=2, count=fill)
        self.play("query", conn=conn, session=session, limit=limit)

    @rule(
        argv=st.lists(words, max_size=6),
        env=st.sampled_from([None, "1", "1", "0", "true", "", "01", "1 "]),
        url=st.none() | st.sampled_from(list(inputs.ENDPOINTS)),
        token=st.none() | st.sampled_from(list(inputs.TOKENS)),
        config=st.none() | configs,
    )
    def start_up(
        self, argv: list[str], env: str | None, url: str | None, token: str | None, config: Json | None
    ) -> None:
        self.play("flags", argv=argv, env=env)
        if url or token:
            self.play("endpoint", url=url, token=token)
        if config is not None:
            self.play("restart", config=config)

    # The file.

    @rule(into=st.sampled_from([None, None, "cap"]), spare=offsets, torn=st.sampled_from([None, None, 30]))
    def fit_exactly(self, into: str | None, spare: int, torn: int | None) -> None:
        self.play("fit", into=into, spare=spare, torn=torn)

    @rule(
        kind=st.sampled_from([None] * 6 + ["symlink", "dangling", "hardlink", "fifo"]),
        room=st.sampled_from([0, 1, -1, -300, 150, 450, 900]),
        torn=st.sampled_from([None, None, 1, 30, 199]),
        mode=st.sampled_from([None, "600", "666", "640", "700"]),
        count=st.integers(1, 4),
    )
    def restart_onto_an_inherited_file(
        self, kind: str | None, room: int, torn: int | None, mode: str | None, count: int
    ) -> None:
        self.play("place", kind=kind, room=room, torn=torn, mode=mode)
        self.play("emit", count=count)
        self.play("flush")

    @rule(kind=st.sampled_from([None, "dangling"]), count=st.integers(1, 4))
    def plant_a_link_under_the_instance(self, kind: str | None, count: int) -> None:
        self.play("plant-link", kind=kind)
        self.play("emit", count=count)
        self.play("remove-link")
        self.play("emit")
        self.play("flush")
        self.play("place", size=0)  # or the rest of the example would have no file to judge

    @rule(step=faults(("log",)), count=st.integers(1, 4), heal=st.booleans())
    def fault_a_write(self, step: Json, count: int, heal: bool) -> None:
        self.play(**step)
        self.play("emit", count=count)
        if heal:
            self.play("heal")
        self.play("emit")
        self.play("flush")

    @rule(
        errno=st.none() | errnos, keep=st.none() | keeps, then=st.sampled_from(["flush", "close", "release"])
    )
    def hold_a_write(self, errno: str | None, keep: int | None, then: str) -> None:
        if (self._can_wait and self.bench.target.setting.in_process) or then == "close":
            self.play("hold")
            self.play("emit", count=2)
            self.play("release", errno=errno, keep=keep)
        self.play(then)
        self.play("emit", late=True)

    # Export.

    @rule(answer=answers, times=st.sampled_from([1, 1, 2, None]), span=spans, count=st.integers(1, 5))
    def export(self, answer: str, times: int | None, span: Json, count: int) -> None:
        self._turn_export_on()
        self.play("collector", answer=answer, times=times)
        self.play("emit", count=count)
        self.play("emit", **span)
        self.play("await-export")

    @rule(
        how=st.sampled_from(SLOW),
        plus=st.sampled_from(["queue", "queue", "batch"]),
        count=st.sampled_from([1, 0, 2, 5]),
        large=st.sampled_from([False] * 15 + [True]),
        discard=st.sampled_from([None, None, "at-once", "later", "for-good"]),
        answer=st.just("accept") | answers,
    )
    def fill_the_queue_behind_a_request(
        self, how: str, plus: str, count: int, large: bool, discard: str | None, answer: str
    ) -> None:
        self._keep_a_request_open(how)
        self._burst(plus, count, large=large)
        if discard:
            self.play("setting", hurry=discard == "at-once")
            self.play("setting", on=discard != "for-good")
            self.play("emit")
        self.play("collector", answer=answer, times=1)
        self.play("await-export")

    @rule(
        how=st.sampled_from(SLOW), count=st.integers(0, 3), then=st.sampled_from(["await-deadline", "close"])
    )
    def let_a_request_run_out(self, how: str, count: int, then: str) -> None:
        if self._can_wait:
            self._keep_a_request_open(how)
            self._burst("queue", count)
            self.play(then)
            self.play("collector")
            self.play("await-export")

    @headline("daemon.cap")
    def every_write_fits_the_cap(self) -> None:
        """No call takes a file over the cap."""

    @headline("daemon.counters", "common.ledger")
    def dropped_plus_on_disk_equals_emitted(self) -> None:
        """Nothing is lost uncounted."""
