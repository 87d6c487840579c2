"""Broken adapters and damaged scenarios get exit status 2 and their likely cause."""

import json
import sys
import tracemalloc
from xml.etree import ElementTree

import psutil
import pytest
from commands import quick_check, runs_in, tailproof

from tailproof.drivers.adapter import pool

PRELUDE = """
import json, sys, time
def serve(answer):
    for line in sys.stdin:
        request = json.loads(line)
        hello = {"name": "x", "profile": "sink", "features": [], "stats": {"warnings": 0}}
        print(json.dumps({"id": request["id"], "ok": True, **hello, **answer(request)}), flush=True)
print("last \\x1b[2Jwords", file=sys.stderr, flush=True)
"""

BROKEN = {
    "early-exit": ("sys.exit(3)", "exited with status 3"),
    "banner": ("print('Starting v1.0', flush=True); serve(lambda r: {})", "Send banners and logs to stderr"),
    "json-log": ("print('{\"level\":30}', flush=True); serve(lambda r: {})", "logging to stdout"),
    "pretty-printed": ("input(); print(json.dumps({'id': 1}, indent=2), flush=True); input()", "one line"),
    "not-utf-8": (
        "sys.stdout.buffer.write(b'\\xff\\n'); sys.stdout.flush(); input(); input()",
        "JSON object",
    ),
    "echo": ("print(input(), flush=True); input()", "echoed the request"),
    "endless-line": ("while True: sys.stdout.write('x' * 65536)", "without a newline"),
    "deep-nesting": ("print('[' * 200_000, flush=True); input(); input()", "nested too deeply"),
    "unknown-profile": ("serve(lambda r: {'profile': 'ring'})", "unknown profile, 'ring'"),
    "profile-not-text": ("serve(lambda r: {'profile': ['sink']})", "unknown profile"),
    "features-not-a-list": ("serve(lambda r: {'features': 'ledger'})", "not a list"),
    "wrong-id": ("serve(lambda r: {'id': 1})", 'without its "id"'),
    "no-ok": ("serve(lambda r: {'ok': 'yes'})", 'without "ok"'),
    "exit-at-open": ("serve(lambda r: sys.exit(4) if r['op'] == 'open' else {})", "exited with status 4"),
}
SILENT = {
    "silence": ("time.sleep(600)", "flush stdout after each reply"),
    "no-newline": ("print('{\"id\":1', end='', flush=True); time.sleep(600)", "with a newline"),
}


def check_script(folder, script, *options):
    before = set(psutil.Process().children(recursive=True))
    result = quick_check(folder, *options, "--", sys.executable, "-I", "-S", "-c", PRELUDE + script)
    assert result.exit_code == 2, result.output
    assert set(psutil.Process().children(recursive=True)) <= before
    return result.stderr


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_adapter(tmp_path, name):
    script, cause = BROKEN[name]
    complaint = check_script(tmp_path, script)
    assert cause in complaint
    assert r"last \x1b[2Jwords" in complaint
    assert len(complaint) < 1000


@pytest.mark.parametrize("name", SILENT)
def test_a_silent_adapter(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pool, "START_SECONDS", 3)
    script, cause = SILENT[name]
    assert cause in check_script(tmp_path, script)


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_flood_takes_bounded_memory(tmp_path, stream):
    check_script(tmp_path, "")  # imports are not what is measured
    tracemalloc.start()
    try:
        complaint = check_script(tmp_path, f"for _ in range(1000): sys.{stream}.write('x' * 65536)")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(complaint) < 1000
    assert peak < 24_000_000


@pytest.mark.parametrize("injector", ["auto", "portable"])
@pytest.mark.parametrize(
    ("content", "mode"), [(None, 0), ("#!/bin/sh\n", 0o644), ("#!/no/such/interpreter\n", 0o755)]
)
def test_a_program_that_cannot_be_started(tmp_path, injector, content, mode):
    program = tmp_path / "adapter"
    if content:
        program.write_text(content)
        program.chmod(mode)
    result = quick_check(tmp_path, "--injector", injector, "--", program)
    assert result.exit_code == 2
    assert "cannot run" in result.stderr
    assert str(program) in result.stderr


def test_an_adapter_that_breaks_the_protocol_later_leaves_reports_that_say_so(tmp_path):
    script = "serve(lambda r: print('debug') or {} if r['op'] == 'emit' else {})"
    assert "its line: debug" in check_script(tmp_path, script, f"--html={tmp_path}/report.html")
    assert not runs_in(tmp_path / "report.json")[0]["complete"]
    assert "its line: debug" in ElementTree.parse(tmp_path / "report.junit").find(".//error").get("message")
    assert "NO VERDICT" in (tmp_path / "report.html").read_text()


def scenario(*steps, profile="sink", **more):
    return json.dumps({"format": 1, "profile": profile, "config": {}, "steps": steps, **more}).encode()


DAMAGED = {
    "empty": (b"", "is not JSON"),
    "cut-short": (scenario({"do": "emit"})[:-5], "is not JSON"),
    "binary": (bytes(range(256)), "is not JSON"),
    "array": (b"[]", "not of type 'object'"),
    "deep": (b"[" * 200_000, "nested too deeply"),
    "huge": (b" " * 2_000_000, "bytes at most"),
    "later-format": (scenario(format=2), "$.format"),
    "unknown-profile": (scenario(profile="../../etc"), "$.profile"),
    "unknown-step": (scenario({"do": "__init__"}), "$.steps[0]"),
    "step-of-another-profile": (scenario({"do": "setting", "openTelemetry": True}), "$.steps[0]"),
    "parent-session": (scenario({"do": "place", "size": 9, "session": "../../x"}), "$.steps[0].session"),
    "absolute-session": (scenario({"do": "emit", "session": "/tmp/x"}), "$.steps[0].session"),
    "path-as-role": (scenario({"do": "fault", "file": "/tmp/x"}), "$.steps[0].file"),
    "path-as-unsafe-id": (scenario({"do": "emit", "unsafe": "../../x"}), "$.steps[0].unsafe"),
    "dir-in-config": (scenario(config={"dir": "/tmp"}), "'dir' was unexpected"),
    "dir-in-restart": (scenario({"do": "restart", "config": {"dir": "/tmp"}}), "'dir' was unexpected"),
    "setuid-mode": (scenario({"do": "place", "size": 9, "mode": "4755"}), "$.steps[0].mode"),
    "huge-event": (scenario({"do": "emit", "bytes": 10**12}), "$.steps[0].bytes"),
    "huge-count": (scenario({"do": "emit", "count": 10**12}), "$.steps[0].count"),
    "long-wait": (scenario({"do": "wait", "ms": 10**12}), "$.steps[0].ms"),
    "not-a-number": (scenario({"do": "wait", "ms": float("nan")}), "NaN"),
    "control-characters": (scenario({"do": "emit", "\x1b[2J": 1}), r"\x1b[2J"),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_a_damaged_or_hostile_scenario_is_refused_before_anything_runs(tmp_path, name):
    data, cause = DAMAGED[name]
    (tmp_path / "scenario.json").write_bytes(data)
    result = tailproof("replay", tmp_path / "scenario.json", "--", "touch", tmp_path / "started")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert len(result.stderr) < 1000
    assert not (tmp_path / "started").exists()


def test_a_scenario_that_is_missing_or_for_another_profile(tmp_path):
    path = tmp_path / "scenario.json"
    assert "No such file" in tailproof("replay", path).stderr
    path.write_bytes(scenario({"do": "emit"}))
    result = tailproof("replay", path, "--", sys.executable, "-m", "tailproof", "adapter", "mirror")
    assert result.exit_code == 2
    assert "is for a sink, but the adapter is a mirror" in result.stderr
