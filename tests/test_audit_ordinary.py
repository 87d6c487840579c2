"""`audit` on logs of no particular profile."""

import bz2
import gzip
import json
import logging
import lzma
import os
import tracemalloc
from logging.handlers import RotatingFileHandler

import pytest
from click.testing import CliRunner
from commands import tailproof

from tailproof.audit import reader
from tailproof.cli import main

TRACEBACK = b'Traceback (most recent call last):\n  File "a.py", line 1\n    f({"a":\n\nKeyError: {}\n'


def records(*seqs, **more):
    lines = ({"time": 1_767_225_600 + seq, "seq": seq, **more} for seq in seqs)
    return b"".join(json.dumps(line).encode() + b"\n" for line in lines)


def ten(start):
    return records(*range(start, start + 10))


@pytest.fixture
def audit(tmp_path):
    """Audit a folder of these files under --strict."""

    def run(files, *options):
        (tmp_path / "logs").mkdir(exist_ok=True)
        for name, data in files.items():
            (tmp_path / "logs" / name).write_bytes(data)
        result = tailproof("audit", tmp_path / "logs", "--strict", "--json", tmp_path / "out.json", *options)
        return result.exit_code, json.loads((tmp_path / "out.json").read_text())

    return run


def names_in(run):
    return [os.path.basename(file["path"]) for file in run["files"]]


@pytest.mark.parametrize(
    "names",
    [
        "app.log.3.xz app.log.2.gz app.log.1 app.log",
        "app.2.log.bz2 app.1.log app.log",
        "app.7.log app.8.log app.9.log app.log",
        "app.log app1.log app2.log",
        "app.log.3 app.log app.log.1 app.log.2",
        "app.log-20251230.gz app.log-20260102 app.log",
        "app.log.2026-01-01_09 app.log.2026-01-01_10 app.log",
        "app.2026-01-01_09-00-00_123456.log.gz app.2026-01-01_09-00-01_000000.log app.log",
        "app-2026-01-01.9.log app-2026-01-01.10.log app-2026-01-02.0.log",
        "2026-01-01.log 2026-01-02.log",
        "access.1767225600 access.1767312000",
        "@400000006955b90a00000000.s @400000006955b90b00000000.u current",
        "events.jsonl.2 events.jsonl.1 events.jsonl",
    ],
)
def test_a_rotated_set_is_one_log_read_oldest_first(audit, names):
    pack = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress}
    files = {name: pack.get(name.split(".")[-1], bytes)(ten(10 * i)) for i, name in enumerate(names.split())}
    status, report = audit(files)
    (run,) = report["runs"]
    assert (status, run["verdict"], names_in(run)) == (0, "conforms", names.split())
    assert (run["events"], run["from"]) == (10 * len(files), "2026-01-01T00:00:00.000Z")


@pytest.mark.parametrize(
    "names", ["worker1.log worker3.log", "10.0.0.1.log 10.0.0.7.log", "a.4711.log a.4800.log"]
)
def test_numbers_that_are_no_backups(audit, names):
    status, report = audit(dict.fromkeys(names.split(), ten(1)))
    assert (status, len(report["runs"])) == (0, 2)


@pytest.mark.parametrize(
    "files",
    [
        {"a.log": records(1) + TRACEBACK + records(2)},
        {"a.log": b'2026-01-01 00:00:00 got\n{"a": 1,\n "b": 2}\n2026-01-01 00:00:01 done\n'},
        {"a.log": b'{"user": "caf\xe9"}\n{"user": "a\tb"}\n'},
        {"a.log": records(2, 1, 3, 5, 4, 6, 7, 8)},
        {"a.log": ten(1) + records(1, 2, 3, time=1_767_230_000)},
        {"a.log": records(10, 20, 30, 50)},
        {"a.log": records(1, 2, pid=1) + records(1, 2, 3, pid=2) + records(3, pid=1)},
        {"a.log.1": ten(1)[9:-9], "a.log": ten(1)[-9:] + ten(11)},
        {"a.log.2.gz": gzip.compress(b""), "a.log.1": b"", "a.log": b"text with a \0 and no newline"},
        {"trace.jsonl": ten(1)},
    ],
)
def test_healthy_logs_raise_no_alarm(audit, files):
    status, report = audit(files)
    assert (status, [run["verdict"] for run in report["runs"]]) == (0, ["conforms"])


def test_what_the_standard_library_writes_conforms(audit, tmp_path):
    (tmp_path / "logs").mkdir()
    handler = RotatingFileHandler(tmp_path / "logs/app.log", maxBytes=500, backupCount=11)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    for _ in range(100):
        handler.handle(logging.makeLogRecord({"msg": TRACEBACK.decode()}))
    handler.close()
    status, report = audit({}, "--cap", 500)
    assert (status, [len(run["files"]) for run in report["runs"]]) == (0, [12])


@pytest.mark.parametrize(
    ("files", "kind", "place", "words"),
    [
        ({"a.log": b"\0" * 5000 + b"text\n"}, "nul-run", ("a.log", 1), "5,000 NUL"),
        ({"a.log": ten(1) + b"\0" * 100}, "nul-run", ("a.log", 11), "100 NUL"),
        ({"a.log": ten(1) + b'{"time": 17\n' + ten(11)}, "torn-line", ("a.log", 11), '{"time": 17'),
        ({"a.log": b'q": 0}\n' + ten(1)}, "torn-line", ("a.log", 1), 'q": 0}'),
        ({"a.log.1": ten(1) + b'{"ti', "a.log": ten(11)}, "torn-line", ("a.log.1", 11), '{"ti'),
        ({"a.log": ten(1) + b'{"ti' + ten(11)}, "glued-line", ("a.log", 11), '{"ti{"time'),
        ({"a.log": ten(1)[:-1] + ten(11)}, "glued-line", ("a.log", 10), "}{"),
        ({"a.log.1.gz": b"", "a.log": ten(1)}, "bad-archive", ("a.log.1.gz", None), "0 bytes"),
        ({"a.log.1.gz": gzip.compress(ten(1))[:-20]}, "bad-archive", ("a.log.1.gz", None), "cut off"),
        ({"a.log.1.xz": lzma.compress(ten(1))[:-20]}, "bad-archive", ("a.log.1.xz", None), "cut off"),
        (
            {"a.log.1.gz": gzip.compress(ten(1))[:-8] + bytes(8)},
            "bad-archive",
            ("a.log.1.gz", None),
            "corrupt",
        ),
        ({"a.log.1.gz": ten(1)}, "bad-archive", ("a.log.1.gz", None), "not one"),
        ({"a.log.4": b"a\n", "a.log.1": b"b\n"}, "missing-backup", ("a.log.1", None), "backups 2 to 3"),
        ({"a.log.2": b"a\n", "a.log": b"b\n"}, "missing-backup", ("a.log", None), "backup 1 is"),
        ({"a.log.1": ten(1), "a.log": ten(26)}, "seq-gap", ("a.log", 1), "11 to 25 (15 records)"),
        ({"a.log": b'{"seq":"1"}\n{"seq":2.0}\n{"seq":"4"}\n'}, "seq-gap", ("a.log", 3), "seq 3 is"),
        ({"a.log.1": ten(1), "a.log": ten(6)}, "seq-overlap", ("a.log", 1), "back to 6 after 10"),
        ({"a.log.1": ten(1), "a.log": ten(1)}, "seq-overlap", ("a.log", 1), "back to 1 after 10"),
        ({"a.log": ten(1) + ten(10)}, "seq-overlap", ("a.log", 11), "back to 10 after 10"),
    ],
)
def test_damage_is_named_and_fails_only_when_strict(audit, tmp_path, files, kind, place, words):
    status, report = audit(files)
    (run,) = report["runs"]
    (damage,) = run["damage"]
    (finding,) = damage["findings"]
    assert (status, run["verdict"], damage["kind"]) == (1, "damaged", kind)
    assert (os.path.basename(finding["file"]), finding["line"]) == place
    assert words in finding["message"]
    lenient = tailproof("audit", tmp_path / "logs")
    assert lenient.exit_code == 0
    assert "DAMAGED" in lenient.stdout
    assert "conforms" not in lenient.stdout


@pytest.mark.parametrize(("cap", "status"), [(12, 0), (11, 1), ("2K", 0)])
def test_the_cap_counts_every_unpacked_byte(audit, cap, status):
    assert audit({"a.log.1.gz": gzip.compress(b"a\r\n\n   bcd\n\n")}, "--cap", cap)[0] == status


@pytest.mark.parametrize(
    "line",
    [
        "2026-01-01 10:00:00,250 INFO x",
        "[2026-01-01T11:00:00.250+01:00] x",
        "2026/01/01 10:00:00.25 x",
        '::1 - - [01/Jan/2026:11:00:00.250 +0100] "GET /?2020-01-01T00:00:00"',
        "[Thu Jan 01 10:00:00.250000 2026] x",
        "Jan  1 10:00:00.250 host x",
        "@40000000695645aa0ee6b280 x",
        '{"ts": 1767261600.25}',
        '{"time": 1767261600250}',
        '{"@timestamp": "2026-01-01T10:00:00.250Z"}',
        '{"record": {"time": {"timestamp": 1767261600.25}}}',
    ],
)
def test_times(audit, tmp_path, line):
    audit({"a.log": line.encode() + b"\n"})
    os.utime(tmp_path / "logs/a.log", (1_770_000_000, 1_770_000_000))
    assert audit({})[1]["runs"][0]["from"] == "2026-01-01T10:00:00.250Z"


def test_indented_json_is_not_taken_for_records_in_silence(audit):
    _, report = audit({"a.jsonl": json.dumps([{"seq": 1}, {"seq": 3}], indent=2).encode()})
    assert "read as text" in report["runs"][0]["notes"]["findings"][0]["message"]


def test_every_file_is_audited_or_listed(audit, tmp_path):
    files = {"a.log": ten(1), "README": b"words\n", "wtmp": bytes(400), "core": bytes(range(256))}
    audit(files)
    os.mkfifo(tmp_path / "logs/pipe")
    (tmp_path / "logs/loop").symlink_to(".")
    (tmp_path / "logs/latest.log").symlink_to("a.log")
    status, report = audit({})
    skipped = {os.path.basename(each["path"]) for each in report["skipped"]}
    assert (status, [names_in(run) for run in report["runs"]]) == (0, [["a.log"]])
    assert skipped == {"README", "wtmp", "core", "pipe", "loop", "latest.log"}


def test_a_backup_that_is_not_read_leaves_no_verdict_and_no_gap(audit):
    status, report = audit({"a.log.2": ten(1), "a.log.1.lz4": b"\x04\x22\x4d\x18", "a.log": ten(21)})
    assert (status, report["runs"][0]["verdict"]) == (2, "no verdict")


def test_one_file_brings_in_its_set(audit, tmp_path):
    audit({"a.log.1": ten(1), "a.log": ten(12), "b.log": ten(1)})
    result = tailproof("audit", tmp_path / "logs/a.log", tmp_path / "logs/a.log.1")
    assert "seq 11 is missing" in result.stdout
    assert "1 log audited" in result.stdout


@pytest.mark.parametrize("arguments", [[], ["-"]])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(arguments, pack):
    data = pack(records(*range(300), *range(301, 400)))
    result = CliRunner().invoke(main, ["audit", "--strict", *arguments], input=data)
    assert result.exit_code == 1
    assert "399 lines" in result.stdout
    assert "(standard input):301: seq 300 is missing" in result.stdout


def test_memory_does_not_grow_with_gaps_or_a_run_of_nuls(audit, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_LINE", 10_000)
    audit({"a.log": bytes(3_000_001) + records(*(seq for seq in range(20_000) if seq % 4))})
    tracemalloc.start()
    try:
        _, report = audit({})
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert report["runs"][0]["missingRecords"] == 4999
    assert report["runs"][0]["damage"][0]["findings"][0]["message"] == "3,000,001 NUL bytes"
    assert peak < 1_000_000
