"""The state machine of the `exporter` profile: bursts at the edges of batch and queue, and bad answers."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import Machine, offsets
from tailproof.spec.rules.exporter.spans import RETRYABLE_STATUSES
from tailproof.spec.steps.common import Close, Flush, Wait
from tailproof.spec.steps.exporter import KINDS_WITHOUT_STATUS, Emit, Misbehave

_WHEN = {"after": st.sampled_from([0, 0, 1, 2]), "times": st.sampled_from([None, 1, 2, 5])}
_KINDS = [kind for kind in KINDS_WITHOUT_STATUS for _ in range(2 if kind in ("slow", "stall") else 1)]
answers = st.one_of(
    st.builds(Misbehave, answer=st.sampled_from(_KINDS), **_WHEN),
    st.builds(
        Misbehave,
        answer=st.just("status"),
        status=st.sampled_from(RETRYABLE_STATUSES) | st.integers(400, 599),
        retry_after=st.sampled_from([None, None, 0, 2, 4, 20, 120]),
        as_date=st.booleans(),
        **_WHEN,
    ),
)


class ExporterMachine(Machine):
    profile = "exporter"

    fault = make_the_directory_read_only = let_time_pass = None  # type: ignore[assignment]  # it has no files

    @initialize(
        sizes=st.sampled_from([(16, 4), (8, 8), (20, 3), (6, 1), (64, 10)]),
        delay_ms=st.sampled_from([5000, 1000, 20_000]),
        timeout_ms=st.sampled_from([10_000, 30_000]),
    )
    def start(self, sizes: tuple[int, int], delay_ms: int, timeout_ms: int) -> None:
        self.begin({"maxQueue": sizes[0], "maxBatch": sizes[1], "delayMs": delay_ms, "timeoutMs": timeout_ms})

    @rule(
        edge=st.sampled_from(["maxBatch", "maxQueue"]), times=st.sampled_from([0, 1, 1, 2, 6]), offset=offsets
    )
    def emit(self, edge: str, times: int, offset: int) -> None:
        self.play(Emit(count=max(1, self.run.config[edge] * times + offset)))

    @rule(answer=answers, count=st.sampled_from([1, 4, 9]))
    def misbehave(self, answer: Misbehave, count: int) -> None:
        self.play(answer)
        self.play(Emit(count=count))

    @rule(ms=st.sampled_from([500, 3000, 8000, 40_000, 310_000]))
    def wait(self, ms: int) -> None:
        self.play(Wait(ms=ms))

    @rule()
    def flush(self) -> None:
        self.play(Flush())

    @rule(late=st.booleans())
    def restart(self, late: bool) -> None:  # a kill would only end the instance
        self.play(Close())
        if late:
            self.play(Emit(late=True))

    @headline("exporter.once", "exporter.timely", "exporter.flush", "exporter.close")
    def every_span_arrives_once(self) -> None:
        """With a healthy collector: within the delay, by `flush`, and by `close`."""
