import gzip
import json
import os
import shutil
import tracemalloc

import pytest
from commands import runs_in, tailproof
from support import ROOT

from tailproof.audit import reader
from tailproof.spec.lines import encode

SAMPLES = ROOT / "fixtures/samples"


def event(seq, **more):
    return {"type": "step", "seq": seq, "sessionId": "a", "ts": 1000 + seq, **more}


def seam(seq, events=3, size=300):
    return event(seq, type="trace_truncated", reason="cap", droppedEvents=events, droppedBytes=size)


def rotated(rotations, size=0, events=0):
    counts = {"droppedEvents": events, "droppedBytes": events * 100}
    return {"kind": "mirror-rotated", "rotatedBytes": size, "rotations": rotations, **counts}


def dropped(events):
    return {"kind": "mirror-dropped", "droppedEvents": events, "droppedBytes": events * 100}


def span(id, **more):
    ids = {"traceId": "1" * 32, "spanId": id * 16}
    return {
        "name": "session.turn",
        "metadata": {},
        **ids,
        "startedAt": 5,
        "durationMs": 1,
        "status": "ok",
    } | more


HEADER = event(0, type="session_started")
LEGACY = event(99, type="trace_truncated", reason="cap")
ITEM = {"kind": "item"}


def joined(lines):
    return b"".join(line if isinstance(line, bytes) else encode(line) for line in lines)


@pytest.fixture
def audit(tmp_path):
    def run(*arguments):
        result = tailproof("audit", "--json", tmp_path / "report.json", *arguments)
        return result.exit_code, runs_in(tmp_path / "report.json")

    return run


@pytest.fixture
def broken(tmp_path, audit):
    """Audit files given by name and lines, and return each broken rule's first file and line."""

    def run(files, *options):
        for name, lines in files.items():
            (tmp_path / name).write_bytes(joined(lines))
        status, (run,) = audit(tmp_path / next(iter(files)), "--strict", *options)
        places = {rule["id"]: rule["findings"][0] for rule in run["rules"] if rule["verdict"] == "fail"}
        assert status == bool(places or run["unparsable"]["count"] or run["damage"])
        return {id: (os.path.basename(place["file"]), place["line"]) for id, place in places.items()}

    return run


def test_a_directory_is_walked_and_each_log_accounted_for(audit):
    status, runs = audit(SAMPLES / "good", "--cap", 2000)
    keys = ("profile", "events", "droppedEvents", "droppedBytes", "rotations", "from", "to")
    assert status == 0
    assert [[run[key] for key in keys] for run in runs] == [
        ["mirror", 11, 3, 3000, 3, "2026-01-01T00:00:00.800Z", "2026-01-01T00:00:01.280Z"],
        ["daemon", 3, 0, 0, 0, "2026-01-01T00:00:00.000Z", "2026-01-01T00:00:00.510Z"],
        ["sink", 10, 17, 1504, 0, "2026-01-01T00:00:00.000Z", "2026-01-01T00:00:39.000Z"],
    ]


def test_the_terminal_gives_file_line_and_loss():
    result = tailproof("audit", SAMPLES)
    assert result.exit_code == 1
    assert "two-markers.ndjson:8: a legacy marker survived" in result.stdout
    assert "two-markers.ndjson:9: not a JSON object" in result.stdout
    assert "3 events dropped (3,000 bytes) and 2 files rotated away" in result.stdout


@pytest.mark.parametrize("names", [["events.jsonl"], ["events.1.jsonl"], ["events.1.jsonl", "events.jsonl"]])
def test_either_file_of_a_mirror_finds_the_other(audit, names):
    _, (run,) = audit(*(SAMPLES / "good" / name for name in names))
    assert [file["bytes"] for file in run["files"]] == [1922, 553]


COPIES = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "blank-lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "trailing-spaces": lambda data: data.replace(b"\n", b" \t\n"),
}


@pytest.mark.parametrize("cap", [1921, 1922])  # the largest sample has 1,922 bytes
@pytest.mark.parametrize("copy", COPIES)
def test_a_copy_gets_the_verdict_of_the_original(audit, tmp_path, copy, cap):
    def outcome(folder):
        keys = ("events", "droppedBytes", "from", "to")
        return [
            ([run[key] for key in keys], run["notes"]["count"], [rule["verdict"] for rule in run["rules"]])
            for run in audit(folder, "--cap", cap)[1]
        ]

    shutil.copytree(SAMPLES, tmp_path / "copy")
    for path in (tmp_path / "copy").rglob("*.*json*"):
        path.write_bytes(COPIES[copy](path.read_bytes()))
    assert outcome(tmp_path / "copy") == outcome(SAMPLES)
    assert audit(tmp_path / "copy/good", "--cap", cap)[0] == (cap < 1922)


@pytest.mark.parametrize(
    ("lines", "rule", "line"),
    [
        ([HEADER, seam(3), event(4), event(4)], None, None),
        ([seam(3), event(4), event(5, type="session_started")], None, None),
        ([HEADER, event(1), LEGACY, event(2)], None, None),
        ([b"junk\n", HEADER, seam(3), b'{"type":"st\n', event(5), b"\xff\n", b"[1]\n", b'{"ty'], None, None),
        ([event(1), b'{"inner":' + encode(event(2))], None, None),
        ([HEADER, seam(3), seam(4)], "sink.one-marker", 3),
        ([HEADER, event(1), seam(3)], "sink.one-marker", 3),
        ([event(1), seam(3)], "sink.one-marker", 2),
        ([seam(9), event(4)], "sink.order", 2),
        ([event(1), event(2, ts=5)], "sink.order", 2),
        ([seam(3), event(4), LEGACY], "sink.legacy", 3),
        ([LEGACY, seam(3)], "sink.legacy", 1),
        ([seam(3, events=-1)], "sink.counts", 1),
        ([seam(3, events=10**4299, size=9 * 10**4299)], "sink.counts", 1),
        ([seam(3, events="3")], "sink.counts", 1),
        ([seam(3, events=300, size=3)], "sink.counts", 1),
        ([LEGACY | {"droppedEvents": 3}], "sink.counts", 1),
        ([event(1), b'{"type":"st' + encode(event(2))], "common.torn-tail", 2),
    ],
)
def test_sink_rules(broken, lines, rule, line):
    assert broken({"a.ndjson": lines}) == ({rule: ("a.ndjson", line)} if rule else {})


def test_the_cap_is_exact_and_names_the_line_that_crosses_it(broken):
    lines = [event(1, text="é€"), event(2)]
    assert broken({"a.ndjson": lines}, "--cap", len(joined(lines))) == {}
    assert broken({"a.ndjson": lines}, "--cap", len(joined(lines)) - 1) == {"sink.cap": ("a.ndjson", 2)}


def test_times_in_seconds_are_not_misread_in_silence(audit, tmp_path):
    (tmp_path / "a.ndjson").write_bytes(encode(event(1, ts=1_767_225_600)))
    _, (run,) = audit(tmp_path / "a.ndjson")
    assert "another unit" in run["notes"]["findings"][0]["message"]


def test_a_broken_should_fails_only_when_strict(audit, tmp_path):
    (tmp_path / "a.ndjson").write_bytes(joined([event(1), b'{"ty' + encode(event(2))]))
    assert audit(tmp_path / "a.ndjson")[0] == 0
    assert audit(tmp_path / "a.ndjson", "--strict")[0] == 1


OLD, CURRENT = "events.1.jsonl", "events.jsonl"


@pytest.mark.parametrize(
    ("old", "marker", "excess", "expected"),
    [
        ([rotated(4), ITEM, dropped(2), ITEM], rotated(5, events=2), 0, {}),
        ([rotated(4), ITEM], rotated(5), 50, {}),  # a write to the old file failed
        ([rotated(4, events=5), ITEM, dropped(2), ITEM], rotated(1, events=2), 0, {}),  # a restart
        ([rotated(4), ITEM], rotated(5), -1, {"mirror.rotation": (CURRENT, 1)}),
        ([rotated(4), ITEM], rotated(6), 0, {"mirror.rotation": (CURRENT, 1)}),
        ([ITEM], rotated(0), 0, {"mirror.rotation": (CURRENT, 1)}),
        ([ITEM, rotated(4)], rotated(5), 0, {"mirror.rotation": (OLD, 2)}),
        ([rotated(4, events=5), ITEM], rotated(5, events=2), 0, {"mirror.drop-marker": (CURRENT, 1)}),
        ([rotated(4), dropped(1), ITEM], rotated(5, events=1), 0, {"mirror.drop-marker": (OLD, 2)}),
        ([dropped(0), ITEM], rotated(1), 0, {"mirror.drop-marker": (OLD, 1)}),
        ([{"kind": "mirror-dropped"}, ITEM], rotated(1), 0, {"mirror.drop-marker": (OLD, 1)}),
    ],
)
def test_mirror_rules(broken, old, marker, excess, expected):
    current = [marker | {"rotatedBytes": len(joined(old)) + excess}, ITEM]
    assert broken({CURRENT: current, OLD: old}) == expected


def test_a_third_mirror_file(broken):
    assert broken({CURRENT: [rotated(1), ITEM], "events.2.jsonl": [ITEM]}) == {
        "mirror.two-files": ("events.2.jsonl", None)
    }


def test_counts_of_thousands_of_digits_are_impossible(broken):
    lines = [dropped(9 * 10**4297), ITEM, dropped(8 * 10**4297), ITEM]
    assert broken({CURRENT: lines}) == {"mirror.drop-marker": (CURRENT, 1)}


def test_a_folder_of_mirrors_is_listed_once(audit, tmp_path, monkeypatch):
    for number in range(30):
        (tmp_path / f"m{number}-events.jsonl").write_bytes(joined([dropped(1), ITEM]))
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(str(path)) or scandir(path))
    status, runs = audit(tmp_path)
    assert (status, [run["profile"] for run in runs]) == (0, ["mirror"] * 30)
    assert listed.count(str(tmp_path)) == 1


def test_folders_nested_more_deeply_than_calls(audit, tmp_path):
    folders = [tmp_path / "d"]
    for _ in range(1100):
        folders.append(folders[-1] / "d")
    for folder in folders:
        folder.mkdir()
    log = folders[-1] / "a.ndjson"
    log.write_bytes(encode(event(1)))
    try:
        status, (run,) = audit(tmp_path)
    finally:  # pytest's own clean-up recurses
        log.unlink()
        for folder in reversed(folders):
            folder.rmdir()
    assert (status, run["events"]) == (0, 1)


@pytest.mark.parametrize(
    ("lines", "kinds", "missing"),
    [
        ([HEADER, seam(30), event(31), event(31), event(32)], [], 0),
        ([event(1), event(2), LEGACY, event(100), event(101)], [], 0),
        ([seam(3), event(4), event(5), event(21), event(22)], ["seq-gap"], 15),
        ([event(1), b"\0" * 4096, event(2)], ["nul-run"], 0),
        ([event(1), b'{"type":"st\n'], [], 0),
    ],
)
def test_a_damaged_sink_does_not_conform(audit, tmp_path, lines, kinds, missing):
    (tmp_path / "a.ndjson.gz").write_bytes(gzip.compress(joined(lines)))
    _, (run,) = audit(tmp_path)
    assert (run["profile"], run["missingRecords"]) == ("sink", missing)
    assert [damage["kind"] for damage in run["damage"]] == kinds
    assert (run["verdict"] == "damaged") == bool(kinds or run["unparsable"]["count"])


def test_drops_are_summed_across_restarts(audit, tmp_path):
    (tmp_path / CURRENT).write_bytes(joined([dropped(2), ITEM, dropped(5), ITEM, dropped(1), ITEM]))
    _, (run,) = audit(tmp_path / CURRENT)
    assert (run["droppedEvents"], run["droppedBytes"]) == (6, 600)


@pytest.mark.parametrize(
    ("second", "rule"),
    [
        (span("b", name="session.llm", parentSpanId="a" * 16), None),
        (span("b", name="session.llm", parentSpanId="a" * 16, traceId="2" * 32), "daemon.correlation"),
        (span("b", metadata={"prompt": "secret"}), "daemon.content-free"),
        (span("b", error="secret"), "daemon.content-free"),
        (span("a"), "common.whole-lines"),
    ],
)
def test_daemon_rules(broken, second, rule):
    assert broken({"copy.jsonl": [span("a"), second]}) == ({rule: ("copy.jsonl", 2)} if rule else {})


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (json.dumps(event(1)).encode("utf-16"), [], "UTF-8"),
        (b"plain text\n", ["--profile", "sink"], "has no sink line"),
    ],
)
def test_no_verdict_on_a_file_of_another_kind(tmp_path, data, options, cause):
    (tmp_path / "a.log").write_bytes(data)
    result = tailproof("audit", tmp_path / "a.log", *options)
    assert result.exit_code == 2
    assert cause in result.stderr


def test_no_verdict_without_a_file_to_read(tmp_path):
    os.mkfifo(tmp_path / "trace.jsonl")
    for path, cause in ("absent", "does not exist"), ("trace.jsonl", "not a regular file"), (".", "found no"):
        result = tailproof("audit", tmp_path / path)
        assert result.exit_code == 2
        assert cause in result.stderr


def test_memory_does_not_grow_with_lines_findings_or_one_endless_line(audit, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_LINE", 10_000)
    path = tmp_path / "a.ndjson"
    path.write_bytes(joined([event(2), event(1), b"[" * 1000 + b"\n"] * 1500 + [b"\0" * 5_000_000]))
    audit(SAMPLES)  # imports and caches are not what is measured
    tracemalloc.start()
    try:
        status, (run,) = audit(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (status, run["events"], run["unparsable"]["count"]) == (1, 3000, 1501)
    assert run["files"][0]["bytes"] == path.stat().st_size
    assert peak < 1_000_000


def test_names_and_content_stay_text(tmp_path):
    (tmp_path / "\x1b[2J[red]\udcff.ndjson").write_bytes(joined([event(1), b"\x1b]0;title\x07[bold]\n"]))
    result = tailproof("audit", tmp_path, "--json", tmp_path / "report.json")
    assert result.exit_code == 0
    assert r"\x1b[2J[red]\udcff.ndjson:2: not a JSON object: \x1b]0;title\x07[bold]" in result.stdout
    assert "\x1b" not in result.stdout
