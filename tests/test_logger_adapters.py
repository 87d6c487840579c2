"""The adapters for real loggers, spoken to directly."""

import json
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from fnmatch import fnmatchcase

import psutil
import pytest
from support import need_logger

from tailproof.loggers import ADAPTER, command_for
from tailproof.loggers.manifest import find, names
from tailproof.spec.errors import NoVerdict

FACTORY = """
from logging.handlers import RotatingFileHandler

def make(dir, max_bytes, keep):
    return RotatingFileHandler(dir + "/mine.txt", maxBytes=max_bytes, backupCount=keep - 1)

def declared(*config):
    return make(*config)

declared.declares = {"files": ["mine.txt*"]}

def nothing(*config):
    pass
"""


@pytest.fixture(scope="module", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def adapter_of(name):
    need_logger(name)
    find(name).start()  # builds it
    return [*ADAPTER, name]


def piping(*program):
    return [*ADAPTER, "pipe", "{}", *program]


class Session:
    def __init__(self, process):
        self.process = process

    def ask(self, op, **fields):
        print(
            json.dumps({"id": 7, "op": op, **fields}, ensure_ascii=False), file=self.process.stdin, flush=True
        )
        reply = json.loads(self.process.stdout.readline())
        assert reply.pop("id") == 7
        return reply

    def do(self, op, **fields):
        assert self.ask(op, **fields) == {"ok": True}

    def open(self, directory):
        self.do("open", dir=str(directory), config={"maxBytes": 1000, "keep": 3})

    def errors(self):
        return self.ask("stats")["stats"]["errors"]

    def stderr(self):
        stdout, stderr = self.process.communicate(timeout=30)
        assert (stdout, self.process.returncode) == ("", 0)
        return stderr


@contextmanager
def session(command):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, encoding="utf-8") as process:
        try:
            yield Session(process)
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def logs(directory, globs):
    while True:
        try:
            return [p.read_bytes() for p in directory.iterdir() if any(fnmatchcase(p.name, g) for g in globs)]
        except FileNotFoundError:
            continue  # rotated meanwhile


@pytest.mark.parametrize("name", names())
def test_the_config_reaches_the_logger_and_records_are_stored_as_given(name, tmp_path):
    records = [f"{n:03} %s {{x}} <b> €\u2028".ljust(85, "x").encode() for n in range(50)]
    with session(adapter_of(name)) as adapter:
        hello = adapter.ask("hello", protocol=1)
        declares = hello["declares"]
        assert hello["profile"] == "rotating" and any(map(str.isdigit, hello["name"]))
        assert adapter.ask("dance") == {"ok": False, "refused": "unsupported"}
        adapter.open(tmp_path)
        for record in records:
            adapter.do("emit", events=[record.decode()])
            wait_until(lambda record=record: record in b"".join(logs(tmp_path, declares["files"])))
            time.sleep(0.003)  # some loggers tell their files apart by time
        adapter.do("flush")
        adapter.do("close")
        wait_until(lambda: len(logs(tmp_path, declares["files"])) == 3)
        assert adapter.errors() == 0
        assert adapter.stderr() == ""
    files = logs(tmp_path, declares["files"])
    lines = sorted(b"".join(files).splitlines())
    assert lines == records[-len(lines) :]
    assert 500 <= max(map(len, files)) <= (1000 if declares["cap"] == "hard" else 1089)


@pytest.mark.parametrize("name", ["stdlib", "lumberjack", "svlogd", "pipe"])
def test_a_single_file_is_refused_where_it_cannot_be_said(name, tmp_path):
    with session(piping("cat", "{backups}") if name == "pipe" else adapter_of(name)) as adapter:
        for config in {"maxBytes": 1000, "keep": 1}, {"keep": 3}:
            assert adapter.ask("open", dir=str(tmp_path), config=config)["refused"] == "invalid_config"


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs prlimit")
@pytest.mark.parametrize("name", ["stdlib", "loguru", "concurrent-log-handler", "lumberjack"])
def test_failed_writes_are_counted_for_each_instance(name, tmp_path):
    with session(adapter_of(name)) as adapter:
        adapter.open(tmp_path)
        resource.prlimit(adapter.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        adapter.do("emit", events=["one", "two"])
        assert adapter.errors() == 2
        resource.prlimit(adapter.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        adapter.do("close")
        adapter.open(tmp_path)
        assert adapter.errors() == 0


def test_winston_error_events_are_counted_once(tmp_path):
    (tmp_path / "app.log").symlink_to("app.log")  # so that its stat fails
    with session(adapter_of("winston")) as adapter:
        adapter.open(tmp_path)
        wait_until(adapter.errors)
        assert adapter.errors() == 1


def test_a_piped_program_gets_its_arguments_and_its_output_stays_off_the_protocol(tmp_path):
    script = 'echo "$1" >&2; tee "$0/out"'
    with session(piping("sh", "-c", script, "{dir}", "{cap} {keep} {backups} {other} $HOME")) as adapter:
        adapter.open(tmp_path)
        adapter.do("emit", events=["x" * 99] * 2000)  # more than a pipe holds
        adapter.do("close")
        assert (tmp_path / "out").stat().st_size == 200_000
        assert adapter.errors() == 1
        assert adapter.stderr() == "1000 3 2 {other} $HOME\n"


def test_a_program_that_exits_before_it_reads_has_reported_and_is_started_again(tmp_path):
    with session(piping("true")) as adapter:
        adapter.open(tmp_path)
        children = psutil.Process(adapter.process.pid).children()
        wait_until(lambda: children[0].status() == psutil.STATUS_ZOMBIE)
        assert adapter.errors() == 1
        adapter.do("emit", events=["lost"])
        assert children[0] not in psutil.Process(adapter.process.pid).children()
        (again,) = psutil.Process(adapter.process.pid).children()
        wait_until(lambda: again.status() == psutil.STATUS_ZOMBIE)
        adapter.do("close")
        assert adapter.errors() == 2


@pytest.mark.parametrize("status", [0, 3])
def test_a_failing_status_at_close_is_a_report(status, tmp_path):
    with session(piping("sh", "-c", f"cat; exit {status}")) as adapter:
        adapter.open(tmp_path)
        adapter.do("close")
        assert adapter.errors() == bool(status)


def test_a_file_size_limit_fails_a_programs_write_and_does_not_kill_it(tmp_path):
    with session(piping("sh", "-c", 'ulimit -f 0; LC_ALL=C exec tee "$0/out"', "{dir}")) as adapter:
        adapter.open(tmp_path)
        adapter.do("emit", events=["one"])
        adapter.do("close")
        assert "File too large" in adapter.stderr()


def test_a_factory_of_ones_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FACTORY)
    with session(command_for("mine.py:declared")) as adapter:
        declares = adapter.ask("hello")["declares"]
        assert (declares["files"], declares["cap"]) == (["mine.txt*"], "hard")
    for name, message in [
        ("make", "holds: mine.txt"),
        ("nothing", "not a logging.Handler"),
        ("x", "cannot load"),
    ]:
        with pytest.raises(NoVerdict, match=message):
            command_for(f"mine:{name}")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("log4j", "stdlib, s"), ("winston", "npm install winston"), ("svlogd", "apt install runit")],
)
def test_what_is_missing_is_named(name, advice, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoVerdict, match=advice):
        command_for(name)


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (["no-such-program", "{dir}", "{cap}"], "cannot run 'no-such-program'"),
        (["cat", "{cap}"], "no argument has {dir}"),
        (["tee", "{dir}/other-{cap}"], "holds: other-4096"),
    ],
)
def test_pipe_gives_no_verdict_on_a_wrong_setup(program, message, tmp_path):
    command = [sys.executable, "-m", "tailproof", "pipe", "--files", "app.log*", "--", *program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr
