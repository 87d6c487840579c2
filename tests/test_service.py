"""`tailproof service`, on a small server with chosen habits, and the real servers that are known by name."""

import json
import shlex
import sys
from pathlib import Path

import psutil
import pytest
from commands import runs_in, tailproof, verdicts
from support import need, need_logger

from tailproof.check import Subject
from tailproof.loggers import command_for
from tailproof.loggers.service import RECORD_URL, Service
from tailproof.spec.history import Stderr
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

SERVER = [
    sys.executable,
    "-I",
    "-S",
    str(Path(__file__).with_name("subjects") / "server.py"),
    "{port}",
    "{dir}",
]
DECLARES = {
    "files": ["access.log*"],
    "cap": "none",
    "retention": "none",
    "oversize": "whole",
    "onFault": {"write": "drop", "rotate": "drop"},
}
EMIT = {"do": "emit", "count": 3, "paced": True}
NIGHT = {"do": "logrotate", "stanza": {"rotate": 2, "create": True, "script": "postrotate"}}
OUTAGE = [EMIT, {"do": "fault", "call": "write", "lasting": True}, EMIT, {"do": "heal"}, EMIT]


def server(*habits, **fields):
    fields = fields or {"http": RECORD_URL}
    return Service("server", DECLARES, [*SERVER, *habits], reopen_signal="HUP", **fields).as_command()


def played(command, *steps, cap=1000, listener=None):
    with Subject(tuple(command)).start() as simulation:
        return play(
            simulation, Scenario("rotating", {"maxBytes": cap, "keep": 3}, list(steps)), listener=listener
        )


def service(folder, *words, habits=(), url=RECORD_URL):
    options = ["--files=access.log*", f"--http={url}", "--budget=0", "-j1", f"--out={folder}", *words]
    return tailproof("service", *options, "--", *SERVER, *habits)


@pytest.mark.parametrize("habits", [(), ("daemonises",), ("has-a-database",)])
def test_a_sound_server_survives_faults_kills_and_logrotate_and_leaves_no_process(habits):
    marked = (*habits, "mark-" + "".join(habits))
    for steps in OUTAGE, [EMIT, {"do": "kill"}, EMIT], [EMIT, NIGHT, EMIT, {"do": "wait", "ms": 10**8}, EMIT]:
        run = played(server(*marked), *steps)
        assert not run.judge.failures and not run.cut_off and run.observer.log.records[-1].seen
    assert not [
        each for each in psutil.process_iter(["cmdline"]) if marked[-1] in (each.info["cmdline"] or ())
    ]


@pytest.mark.parametrize(
    ("habits", "steps", "rule"),
    [
        (["dies"], OUTAGE, "common.no-throw"),
        (["dies", "daemonises"], OUTAGE, "common.no-throw"),
        (["hangs"], OUTAGE, "common.no-hang"),
        (["leaks"], [EMIT, NIGHT] * 8, "outside.no-leak"),
    ],
)
def test_a_bad_habit_breaks_its_rule(habits, steps, rule):
    assert rule in played(server(*habits), *steps).judge.failures


def test_a_command_can_send_the_records():
    client = "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
    run = played(server(send=[sys.executable, "-c", client, RECORD_URL]), {"do": "emit", "count": 2})
    assert not run.judge.failures and [record.seen for record in run.observer.log.records] == [True, True]


def test_a_failure_is_shrunk_and_its_replay_line_works(tmp_path):
    result = service(tmp_path, "--rule=common.no-throw", f"--json={tmp_path}/report.json", habits=["dies"])
    assert result.exit_code == 1, result.output
    (run,) = runs_in(tmp_path / "report.json")
    assert verdicts(run) == {"common.no-throw": "fail"}
    assert len(json.loads(Path(run["rules"][0]["scenario"]).read_text())["steps"]) <= 2
    (line,) = (line for line in run["rules"][0]["details"] if line.startswith("  replay"))
    assert tailproof(*shlex.split(line)[2:]).exit_code == 1


@pytest.mark.parametrize(
    ("habit", "message"),
    [("cannot-start", "the licence has expired"), ("logs-nothing", "never logged the record")],
)
def test_a_wrong_setup_gets_no_verdict_but_the_cause(tmp_path, habit, message):
    result = service(tmp_path, habits=[habit])
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.1:1/{record}", "http://example.invalid:{port}/{record}", "http://127.0.0.1:{port}/"],
)
def test_only_the_checkers_own_port_is_asked_and_only_with_a_record(tmp_path, url):
    result = service(tmp_path, habits=["cannot-start"], url=url)
    assert result.exit_code == 2 and "--http must" in result.output


@pytest.mark.parametrize("name", ["nginx", "httpd", "gunicorn"])
def test_a_real_server_logs_to_the_new_file_after_logrotate_or_a_removal(name):
    need_logger(name)
    removal = {"do": "remove-dir"}, {"do": "reopen"}
    history, idle = [], {"do": "wait", "ms": 100_000}
    run = played(
        command_for(name), EMIT, NIGHT, EMIT, idle, EMIT, *removal, EMIT, EMIT, listener=history.append
    )
    assert not any(isinstance(record, Stderr) and b"TIMEOUT" in record.data for record in history)
    assert not run.judge.failures and run.judge.checks["outside.recovers"]


@pytest.mark.parametrize(
    ("name", "rule"), [("postgresql", "rotating.cap"), ("postgresql+daily", "rotating.period")]
)
def test_postgresql_rotates(name, rule):
    need_logger(name)
    need("setpriv")
    burst = {"do": "emit", "bytes": 400, "count": 4}
    run = played(command_for(name), burst, {"do": "wait", "ms": 86_400_000}, burst, cap=1024)
    assert not run.judge.failures and run.judge.checks[rule] and run.rotations()
