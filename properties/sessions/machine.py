"""The state machine for a rotating logger with sessions.

The rules of the rotating machine write to the current session, which the rules here change. Where they
would fill several files, they begin that many sessions.
"""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import rule

from tailproof.properties.invariants import headline
from tailproof.properties.machine import errnos
from tailproof.properties.rotating.machine import RotatingMachine, keeps, shapes, sizes
from tailproof.spec.history import CallKind, Json
from tailproof.spec.steps.common import Flush, Heal, Restart
from tailproof.spec.steps.rotating import NEW_SESSION, RECORD_BYTES, Emit, FailSession

ordinary_ids = st.sampled_from(["a", "b", "c", "d", "e", "s1", "s10"])
# Each group is of ids that a careless file name would mix up, or would not keep in the directory.
look_alikes = st.sampled_from(
    [
        ("a", "A"),
        ("../x", "x", "{root}/x"),
        ("a/b", "a_b", "a%2Fb", "b"),
        ("{long}1", "{long}2"),
        (".", "..", ".a"),
        ("a.1", "a.log", "a.tmp", "a"),
        ("é", "è", "e\u0301"),
    ]
)
id_lists = st.lists(ordinary_ids | st.just(NEW_SESSION), min_size=2, max_size=6).map(tuple)


class SessionMachine(RotatingMachine):
    _session = "a"
    _filled = 0  # sessions, by `_fill_files`

    def _emit(self, size: int, count: int = 1, **shape: Any) -> None:
        super()._emit(size, count, **{"session": self._session} | shape)

    def _fill_files(self, files: int, **shape: Any) -> None:
        """Every other time, in the current session, so that it overflows as well."""
        self._filled += 1
        if self._filled % 2 == 0:
            super()._fill_files(min(files, 2), **shape)
        ids = tuple(f"f{self._filled}-{number}" for number in range(files, 0, -1))
        if ids:
            self._emit(self.cap // 3, files, session=ids, **shape)
            self._session = ids[-1]

    @rule(id=ordinary_ids, size=sizes, count=st.integers(1, 4), shape=shapes)
    def go_to_another_session(self, id: str, size: int, count: int, shape: Json) -> None:
        self._session = id
        self._emit(self._grown(size), count, **shape)

    @rule(ids=id_lists, size=sizes, rounds=st.integers(1, 4), shape=shapes)
    def write_sessions_in_turn(self, ids: tuple[str, ...], size: int, rounds: int, shape: Json) -> None:
        self._emit(self._grown(size), len(ids) * rounds, session=ids, **shape)
        self.play(Flush())

    @rule(before=id_lists, after=id_lists, then=st.sampled_from(["flush", "restart"]))
    def restart_between_sessions(self, before: tuple[str, ...], after: tuple[str, ...], then: str) -> None:
        self._emit(RECORD_BYTES, len(before), session=before, then="flush")
        self.play(Restart())
        self._emit(RECORD_BYTES, len(after), session=after, then=then)

    @rule(ids=look_alikes, restart=st.booleans(), new=st.integers(0, 4))
    def use_awkward_ids(self, ids: tuple[str, ...], restart: bool, new: int) -> None:
        self._emit(RECORD_BYTES, len(ids), session=ids, then="flush")
        self.play(Restart() if restart else Flush())
        self._emit(RECORD_BYTES, new, session=NEW_SESSION, then="flush")
        self._session = ids[0]

    @rule(new=st.integers(1, 6), count=st.integers(1, 6))
    def come_back_to_a_full_session(self, new: int, count: int) -> None:
        self._emit(self.cap // 4, 6, paced=True)
        self._emit(RECORD_BYTES, new, session=NEW_SESSION, then="flush")
        self._emit(self.cap // 4, count, then="flush")

    @rule(call=st.sampled_from(["write", "write", "open"]), errno=errnos, ids=id_lists, shape=shapes)
    def fail_one_session(self, call: CallKind, errno: str, ids: tuple[str, ...], shape: Json) -> None:
        self._emit(RECORD_BYTES, then="flush")
        self.play(FailSession(session=self._session, call=call, errno=errno))
        by_turns = tuple(each for id in ids for each in (self._session, id))
        self._emit(RECORD_BYTES, len(by_turns), session=by_turns, **shape)
        self.play(Flush())
        self.play(Heal())
        self._emit(RECORD_BYTES, 4, paced=True)

    @rule(keep=keeps)
    def restart_with_another_keep(self, keep: int) -> None:
        self.play(Restart(config=self.run.config | {"keep": keep}))
        self.play(Emit(session=NEW_SESSION, then="flush"))

    @headline("rotating.isolation", "rotating.apart", "rotating.confined")
    def sessions_do_not_affect_each_other(self) -> None:
        """Each has a file of its own in the directory, and one that fails costs no other a record."""
