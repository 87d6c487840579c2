"""What the daemon's machine draws: configs, spans, samples, and families of values that lie on one edge."""

from hypothesis import strategies as st

from tailproof.faults.collector import ANSWERS
from tailproof.spec.history import Json
from tailproof.spec.rules.daemon.terms import METADATA, NAMES, SAMPLE_NAMES, SECRET, STATUSES
from tailproof.spec.steps.daemon import (
    ChangeSetting,
    Disconnect,
    Flags,
    OptIn,
    OptOut,
    Sample,
    TryEndpoint,
    choices,
    id_of,
)

SHORT_DEADLINE_MS = 120

COUNTS = [key for key, schema in METADATA.items() if "$ref" in schema]
ID_PREFIXES = {"sessionId": "ses", "turnId": "trn", "commandId": "cmd"}
SAMPLE_FLAWS = choices("sample", "flaw")


def _bad_ids(prefix: str) -> list[object]:
    good = id_of(prefix, 1)
    wrong_letters = [good[:-1] + letter for letter in "ILOUa"]
    return [good[:-1], good + "0", good + "\n", " " + good, "abc" + good[3:], *wrong_letters, "", 7, None]


# A check that is wrong for one key or one word is found by trying all of its family.
GOOD_FAMILIES: list[list[Json]] = [
    [{key: value for key in COUNTS if key != "seq"} for value in (0, 1, 2**31, 2**53 - 1)],
    [{key: value} for key in COUNTS if key != "seq" for value in (0, 2**53 - 1)],
    [{"role": role} for role in METADATA["role"]["enum"]],
    [{"commandId": id_of("cmd", number)} for number in range(6)],
]
BAD_FAMILIES: list[list[Json]] = [
    *([{key: value} for key in COUNTS] for value in (-1, 2**53, 1.5, "1", True, None)),
    *([{key: value} for value in _bad_ids(prefix)] for key, prefix in ID_PREFIXES.items()),
    [{"role": role} for role in ("Main", "main\n", "mainframe", "", SECRET, 1, None)],
    [
        {key: value}
        for key in ("prompt", "error", "operation", "constructor", "SessionId")
        for value in (SECRET, 1)
    ],
]


def _one_of(families: list[list[Json]]) -> st.SearchStrategy[Json]:
    return st.sampled_from(families).flatmap(st.sampled_from)


families = st.sampled_from(GOOD_FAMILIES + BAD_FAMILIES)
good_metadata = st.lists(_one_of(GOOD_FAMILIES[1:]), min_size=1, max_size=3).map(
    lambda entries: {key: value for entry in entries for key, value in entry.items()}
)
bad_metadata = _one_of(BAD_FAMILIES)
metadata = st.one_of(
    st.none(), good_metadata, st.sampled_from([st.none(), bad_metadata]).flatmap(lambda drawn: drawn)
)

ids = st.sampled_from([None, 1, 1, 2])
slots = st.sampled_from([0, 1, 2])
statuses = st.sampled_from(STATUSES)
operations = st.sampled_from([None, None, "user.submit", "a", "z" + "9.-" * 21])
connections = st.sampled_from(["a", "a", "a", "b", "b", "remote", "viewer"])
setters = st.sampled_from([None, None, "a", "remote", "viewer"])
answers = st.sampled_from(list(ANSWERS))
rarely = st.sampled_from([False] * 7 + [True])

# The fields that `emit` and `start` share.
spans = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["session.llm", "session.turn", *NAMES]),
        "session": ids,
        "turn": ids,
        "metadata": metadata,
        "operation": operations,
        "bare": st.sampled_from([False] * 5 + [True]),
    }
)
samples = st.builds(
    Sample,
    name=st.sampled_from(["tui.frame", *SAMPLE_NAMES]),
    session=ids,
    turn=ids,
    metadata=metadata,
    status=statuses,
    duration_ms=st.sampled_from([0, 0, 3.25, 5000, 86_400_000]),
    flaw=st.none() | st.sampled_from(SAMPLE_FLAWS),
)
configs = st.fixed_dictionaries(
    {
        "daemonWide": st.sampled_from([True, True, None, False]),
        "collector": st.sampled_from(["plain", None, *choices("config", "collector")]),
        "ringSpans": st.sampled_from([5, 12, 1, 2, None]),
        "maxBytes": st.sampled_from([1000, 2000, 4000, 500, 300, 220, 1, None, None]) | st.integers(150, 900),
        "queueSpans": st.sampled_from([3, 6, 1, 2, None]),
        "batchSpans": st.sampled_from([2, 4, 1, None]),
        "deadlineMs": st.sampled_from([2000, SHORT_DEADLINE_MS, None]),
    }
).map(lambda config: {key: value for key, value in config.items() if value is not None})
switches = st.one_of(
    st.builds(ChangeSetting, on=st.booleans(), conn=setters),
    st.builds(OptIn, conn=connections),
    st.builds(OptOut, conn=connections) | st.builds(Disconnect, conn=connections),
)

_FLAGS = ["--trace", "--no-trace", "--trace=true", "--trace=false"]
_OTHER_WORDS = ["--", "run", "false", "--trace-file", "-trace", ""]
command_lines = st.builds(
    Flags,
    argv=st.one_of(
        st.lists(st.sampled_from(_FLAGS + _OTHER_WORDS), max_size=6),
        st.lists(st.sampled_from(_OTHER_WORDS), max_size=2),  # so that the environment decides
    ).map(tuple),
    env=st.sampled_from([None, "1", "1", "0", "true", "", "01", "1 ", " 1"]),
)
# One thing is wrong at a time, since either refusal would cover for the other.
endpoints = st.sampled_from(
    [TryEndpoint(url=url) for url in choices("endpoint", "url")]
    + [TryEndpoint(token=token) for token in choices("endpoint", "token")]
)
