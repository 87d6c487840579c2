"""`audit` tells which files are one log, what `seq` counts, and which generation is missing."""

import json
import os
import subprocess
import time
import tracemalloc
from datetime import UTC, datetime

import pytest
from commands import tailproof
from support import need, need_logger

from tailproof.loggers import commands_for

DAY = 86400
MONDAY = int(datetime(2026, 5, 4, tzinfo=UTC).timestamp())


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def numbered(*seqs, **more):
    return lines(*({"time": MONDAY + 60 * seq, "seq": seq, **more} for seq in seqs))


def text_of_day(day, hours=(1, 12, 23)):
    times = (datetime.fromtimestamp(MONDAY + day * DAY + hour * 3600, UTC) for hour in hours)
    return "".join(f"{time:%Y-%m-%d %H:%M:%S} INFO served\n" for time in times).encode()


def dated(day):
    return f"app.log.{datetime.fromtimestamp(MONDAY + day * DAY, UTC):%Y-%m-%d}"


@pytest.fixture
def audit(tmp_path):
    """Writes these files, and gives the exit status and each log's kinds of damage, by its newest file."""

    def run(files, path=""):
        for name, data in files.items():
            (tmp_path / "logs" / name).parent.mkdir(exist_ok=True, parents=True)
            (tmp_path / "logs" / name).write_bytes(data)
        done = tailproof("audit", tmp_path / "logs" / path, "--strict", "--json", tmp_path / "out.json")
        run.report = json.loads((tmp_path / "out.json").read_text())
        runs = run.report["runs"]
        return done.exit_code, {os.path.basename(r["name"]): [d["kind"] for d in r["damage"]] for r in runs}

    return run


@pytest.mark.parametrize(
    ("name", "more"),
    [("orders.jsonl", {"kind": "order"}), ("events.jsonl", {}), ("trace.jsonl", {"spanId": "a"})],
)
def test_neither_a_name_nor_one_field_makes_a_file_ours(audit, name, more):
    assert audit({name: numbered(1, 2, 3, 8, 9, 10, **more)}) == (1, {name: ["seq-gap"]})


def test_a_marker_far_into_the_file_shows_a_mirror(audit):
    marker = {"kind": "mirror-dropped", "droppedEvents": 2, "droppedBytes": 90}
    audit({"x.jsonl": numbered(*range(300), kind="a") + lines(marker)})
    assert (audit.report["runs"][0]["profile"], audit.report["runs"][0]["droppedEvents"]) == ("mirror", 2)


@pytest.mark.parametrize("key", ["session_id", "pid"])
@pytest.mark.parametrize(
    ("records", "missing"),
    [
        ("a1 a2 b3 a4 b5 b6 c7 a8", 0),
        ("a1 a2 b3 a4 b8 b9 c10 a11", 3),
        ("a1 b1 a2 b2 a3 b3", 0),
        ("a1 b2 a2 b3 a3 b4 a4", 0),
        ("a1 b1 a2 b2 a3 b4 a4 b5", 1),
        ("a100 a101 a102 b200 b201", 0),
    ],
)
def test_one_counter_is_told_from_one_for_each_writer(audit, key, records, missing):
    status, _ = audit({"a.jsonl": lines(*({key: r[0], "seq": int(r[1:])} for r in records.split()))})
    assert (status, audit.report["runs"][0]["missingRecords"]) == (bool(missing), missing)


def test_sessions_may_share_the_counter_of_their_process(audit):
    records = [
        {"pid": pid, "session_id": f"{pid}{seq % 2}", "seq": seq} for seq in range(9) for pid in (1, 2)
    ]
    assert audit({"a.jsonl": lines(*records)}) == (0, {"a.jsonl": []})


def test_workers_are_logs_of_their_own_and_generations_are_not(audit):
    files = {f"worker.{n}.log": numbered(1, 2, 3) for n in (1, 2, 4)} | {"worker.1.log.1": numbered(0)}
    files |= {f"app.{n}.log": text_of_day(9 - n) for n in (0, 1, 3)}
    logs = {f"worker.{n}.log": [] for n in (1, 2, 4)} | {"app.0.log": ["missing-backup"]}
    assert audit(files) == (1, logs)


@pytest.mark.parametrize(
    ("days", "today", "damage"),
    [
        ((0, 1, 2, 3), 4, []),
        ((0, 1, 3), 4, ["missing-period"]),
        ((0, 1, 2), 4, ["missing-period"]),
        ((2, 3, 4, 7, 8), 9, []),  # a weekend
        ((0, 3, 8, 10), 15, []),  # no regular series
        ((0, 7, 14, 28), 35, ["missing-period"]),
    ],
)
def test_a_period_without_a_file(audit, days, today, damage):
    span = (1, 160) if days[1] == 7 else (1, 12, 23)
    files = {dated(day): text_of_day(day, span) for day in days} | {"app.log": text_of_day(today)}
    assert audit(files) == (bool(damage), {"app.log": damage})


def test_the_date_may_come_first_in_a_name(audit):
    files = {f"2026-05-0{4 + day}-{name}.log": text_of_day(day) for name in "ab" for day in range(5)}
    del files["2026-05-06-b.log"]
    assert audit(files) == (1, {"2026-05-08-a.log": [], "2026-05-08-b.log": ["missing-period"]})


def test_records_that_go_on_overrule_a_gap_in_the_names(audit):
    files = {dated(0): text_of_day(0), dated(1): text_of_day(1, (1, 47)), dated(3): text_of_day(3)}
    files |= {f"b.log-2026050{day}": lines({"seq": n}) for n, day in enumerate((4, 5, 7))}
    assert audit(files) == (0, {dated(3): [], "b.log-20260507": []})


@pytest.mark.parametrize("path", ["", "app/app.log"])
def test_backups_in_a_folder_below(audit, path):
    files = {
        "app/app.log": numbered(5, 6),
        "app/old/app.log.1": numbered(3, 4),
        "app/old/app.log.3": numbered(1),
    }
    assert audit(files, path) == (1, {"app.log": ["seq-gap", "missing-backup"]})


def test_backups_join_the_only_log_of_their_name(audit):
    files = {"a/x.log": numbered(3), "archive/x.log.1": numbered(1, 2), "archive/y.log.1": numbered(1, 2)}
    audit(files | {"a/y.log": numbered(3), "b/y.log": numbered(3)})
    assert sorted(len(run["files"]) for run in audit.report["runs"]) == [1, 1, 1, 2]


def test_swap_files_and_lock_files_are_passed_over(audit):
    others = (
        ".app.log.swp",
        "app.log~",
        "#app.log#",
        "app.log.lock",
        "app.0.log.lck",
        "._app.log",
        ".__app.lock",
    )
    assert audit({"app.log": numbered(1)} | dict.fromkeys(others, b"b0VIM\0\0\0\0\0\1")) == (
        0,
        {"app.log": []},
    )


def test_a_log_that_cannot_be_read_is_no_pass(audit):
    assert audit({"a.log": numbered(1), "b.log": numbered(1, 2).decode().encode("utf-16")}) == (
        2,
        {"a.log": []},
    )
    assert "UTF-16" in audit.report["skipped"][0]["reason"]


@pytest.mark.parametrize("lines_before", [0, 300])
def test_a_line_of_millions_of_values_is_refused_without_being_parsed(audit, lines_before):
    data = numbered(*range(lines_before)) + b'{"a":[' + b"[]," * 5_000_000 + b"[]]}\n"
    tracemalloc.start()
    status, _ = audit({"a.log": data})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (status, peak < 100e6) == (2, True)
    assert "limit" in audit.report["skipped"][0]["reason"]


@pytest.mark.parametrize("tool", ["logrotate", "logrotate with olddir", "savelog"])
def test_a_series_that_a_real_tool_has_rotated(audit, tool, tmp_path):
    need(tool.split()[0])
    log, stanza = tmp_path / "logs/app.log", tmp_path / "stanza"
    log.parent.mkdir()
    olddir = "olddir old\ncreateolddir\n" * ("olddir" in tool)
    stanza.write_text(f"{log} {{\nrotate 9\ncompress\ndelaycompress\n{olddir}}}\n")
    command = (
        ["savelog", "-q", log] if tool == "savelog" else ["logrotate", "-f", "-s", tmp_path / "state", stanza]
    )
    for day in range(6):
        if day:
            subprocess.run(command, check=True)
        log.write_bytes(text_of_day(day))
    assert audit({}) == (0, {"app.log": []})
    next(log.parent.rglob("app.log.3*")).unlink()
    assert audit({}) == (1, {"app.log": ["missing-backup"]})


@pytest.mark.parametrize("logger", ["stdlib", "loguru", "winston", "svlogd", "rotating-file-stream"])
def test_a_series_that_a_real_logger_has_written(audit, logger, tmp_path):
    need_logger(logger)
    (logs := tmp_path / "logs").mkdir()
    records = numbered(*range(1, 401)).decode().splitlines()
    requests = [{"op": "hello", "protocol": 1}]
    requests += [{"op": "open", "dir": str(logs), "config": {"maxBytes": 2048, "keep": 20}}]
    requests += [{"op": "emit", "events": records[at : at + 20]} for at in range(0, len(records), 20)]
    (command,) = commands_for(logger)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as adapter:
        for request in *requests, {"op": "close"}:
            print(json.dumps(request), file=adapter.stdin, flush=True)
            assert json.loads(adapter.stdout.readline())["ok"]
            time.sleep(0.02)  # some name their files by the millisecond, or rotate in the background

    files = {path for path in logs.iterdir() if b'"seq"' in path.read_bytes()}
    assert len(files) >= 4
    assert audit({})[0] == 0
    series = [{file["path"] for file in run["files"]} for run in audit.report["runs"]]
    assert any(paths >= set(map(str, files)) for paths in series)

    middle = next(path for path in files if b'"seq": 200}' in path.read_bytes())
    lost = middle.read_bytes().count(b"\n")
    middle.unlink()
    assert audit({})[0] == 1
    assert sum(run["missingRecords"] for run in audit.report["runs"]) == lost
