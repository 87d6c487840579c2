"""Any Python value, anywhere in an event, is stored as valid JSON."""

import enum
import json
from collections import deque
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import PurePosixPath
from types import MappingProxyType
from uuid import UUID

import pytest

from tailproof.reference.lines import encode, encode_event

NAN = float("nan")


class Colour(enum.Enum):
    RED = (255, 0, 0)


class Word(str, enum.Enum):  # noqa: UP042, as its `str` is not its value
    YES = "yes"


@dataclass(frozen=True)
class Login:
    day: date
    password: str = field(default="secret", repr=False)


class Hostile:
    def __repr__(self):
        raise RuntimeError


def stored(event):
    line = encode_event(event)
    assert line.count(b"\n") == 1
    return json.loads(line.decode(), parse_constant=pytest.fail)


VALUES = [
    (datetime(2020, 1, 2, 3, 4, tzinfo=UTC), "2020-01-02T03:04:00+00:00"),
    (time(3, 4), "03:04:00"),
    (timedelta(seconds=1), "0:00:01"),
    (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
    (PurePosixPath("/a\udcff"), "/a\udcff"),
    (Decimal("1.10"), "1.10"),
    ("é".encode() + b"\xff", "é\\xff"),
    (bytearray(b"a"), "a"),
    (memoryview(b"a"), "a"),
    ({"c", "a", "b", 8, 1}, ["a", "b", "c", 1, 8]),
    (frozenset([Hostile(), 1]), ["<unprintable Hostile>", 1]),
    (deque([1]), [1]),
    ({1: 2}.values(), [2]),
    (MappingProxyType({"a": b"b"}), {"a": "b"}),
    (NAN, "NaN"),
    (float("-inf"), "-Infinity"),
    (10**4299, 10**4299),
    (2**20_000, hex(2**20_000)),
    ("\\\ud800", "\\\ud800"),
    (Colour.RED, [255, 0, 0]),
    (Word.YES, "yes"),
    (Login(date(2020, 1, 2)), {"day": "2020-01-02"}),
    (Login, str(Login)),
    (KeyError("a"), "KeyError('a')"),
    (Hostile(), "<unprintable Hostile>"),
    ((None, True, 1.5), [None, True, 1.5]),
]


@pytest.mark.parametrize(("value", "expected"), VALUES, ids=[type(value).__name__ for value, _ in VALUES])
def test_a_value_is_stored_alike_whatever_stands_beside_it(value, expected):
    assert stored({"a": value}) == {"a": expected}
    assert stored({"a": [{"b": value}, value, NAN]}) == {"a": [{"b": expected}, expected, "NaN"]}


def test_a_set_of_mixed_types_does_not_need_the_slow_way():
    assert encode({1, "a"}) == b'["a",1]\n'


def test_keys_become_text_and_stay_apart():
    event = {(1, 2): 1, date(2020, 1, 2): 2, NAN: 3, None: 4, b"a": 5, "a": 6, Hostile(): 7, Hostile(): 8}
    assert stored(event) == {
        **{"[1, 2]": 1, "2020-01-02": 2, "NaN": 3, "null": 4, "a'": 5, "a": 6},
        **{"<unprintable Hostile>": 7, "<unprintable Hostile>'": 8},
    }


def test_a_cycle_is_cut_where_it_closes():
    event = {"list": [1]}
    event["list"].append(event)
    assert stored(event) == {"list": [1, "<cycle>"]}


def test_each_node_of_a_dense_graph_is_stored_once():
    nodes = [[f"node {number}"] for number in range(6)]
    for node in nodes:
        node += nodes
    assert encode_event({"graph": nodes}).count(b"node 5") == 1


def test_what_is_nested_too_deeply_costs_only_itself():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    assert encode_event({"deep": deep, "a": 1}) == b'{"deep":%s"<nested too deeply>"%s,"a":1}\n' % (
        b"[" * 99,
        b"]" * 99,
    )


@pytest.mark.parametrize("event", [None, [1], "text"])
def test_what_is_no_mapping_has_no_line(event):
    assert encode_event(event) == b""
