"""The adapters for real loggers, spoken to directly and through the checker."""

import json
import re
import resource
import subprocess
import sys
import time
from contextlib import contextmanager
from fnmatch import fnmatchcase

import psutil
import pytest
from support import need_logger

from tailproof.check import Subject
from tailproof.loggers import ADAPTER, command_for, without_launcher
from tailproof.loggers.manifest import find, names
from tailproof.spec.errors import NoVerdict
from tailproof.spec.scenario import Scenario
from tailproof.variants import play

# test_service.py and test_exporters.py have the others.
WITH_ADAPTERS = [name for name in names() if find(name).kind not in ("server", "exporter")]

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


@pytest.mark.parametrize("name", WITH_ADAPTERS)
def test_the_config_reaches_the_logger_and_records_are_stored_as_given(name, tmp_path):
    cap = max(1000, find(name).limits["minBytes"])
    records = [f"{n:03} %s {{}} ${{x}} €\u2028".ljust(cap // 12, "x").encode() for n in range(60)]
    with session(adapter_of(name)) as adapter:
        hello = adapter.ask("hello", protocol=1)
        globs = hello["declares"]["files"]
        assert hello["profile"] == "rotating" and any(map(str.isdigit, hello["name"]))
        assert adapter.ask("dance") == {"ok": False, "refused": "unsupported"}
        assert adapter.ask("open", dir=str(tmp_path), config={"keep": 3})["refused"] == "invalid_config"
        adapter.do("open", dir=str(tmp_path), config={"maxBytes": cap, "keep": 3})
        for record in records:
            adapter.do("emit", events=[record.decode()])
            adapter.do("flush")
            wait_until(lambda record=record: record in b"".join(logs(tmp_path, globs)))
            time.sleep(0.025 if name == "logback" else 0.003)  # some loggers go by the clock
        adapter.do("close")
        # pino-roll lists its files while it opens the next, and so may remove one too many.
        counts = (1,) if hello["declares"]["cap"] == "none" else (2, 3) if name == "pino-roll" else (3,)
        wait_until(lambda: len(logs(tmp_path, globs)) in counts)
        assert adapter.errors() == 0
        assert adapter.stderr() == ""
    files = logs(tmp_path, globs)
    lines = sorted(line for line in b"".join(files).splitlines() if not line.startswith(b"# Logfile created"))
    assert lines == records[-len(lines) :]
    over = {"hard": 0, "one-record": len(records[0]) + 1}.get(
        hello["declares"]["cap"], len(b"\n".join(records))
    )
    assert cap / 2 <= max(map(len, files)) <= (2 * cap if name == "logback" else cap + over)


@pytest.mark.parametrize("name", [name for name in WITH_ADAPTERS if "reopen" in find(name).features])
def test_reopen_leaves_a_file_that_was_moved_away(name, tmp_path):
    directory = tmp_path / "logs"
    directory.mkdir()
    globs = find(name).declares["files"]
    with session(adapter_of(name)) as adapter:
        adapter.open(directory)
        adapter.do("emit", events=["before"])
        wait_until(lambda: b"before" in b"".join(logs(directory, globs)))
        (active,) = (path for glob in globs for path in directory.glob(glob))
        active.rename(tmp_path / "moved")
        adapter.do("reopen")
        wait_until(active.exists)
        adapter.do("emit", events=["after"])
        adapter.do("close")
    assert b"after" in active.read_bytes()
    assert b"after" not in (tmp_path / "moved").read_bytes()


@pytest.mark.parametrize("name", ["stdlib", "lumberjack", "svlogd", "pino-roll", "ruby", "pipe"])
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


OWN_XML = {
    "logback.xml": """<configuration>
      <appender name="other" class="ch.qos.logback.core.FileAppender">
        <file>named/other.log</file><encoder><pattern>%msg%n</pattern></encoder>
      </appender>
      <appender name="file" class="ch.qos.logback.core.rolling.RollingFileAppender">
        <file>named/svc.log</file>
        <filter class="ch.qos.logback.classic.filter.ThresholdFilter"><level>ERROR</level></filter>
        <rollingPolicy class="ch.qos.logback.core.rolling.FixedWindowRollingPolicy">
          <fileNamePattern>named/svc.%i.log.gz</fileNamePattern><maxIndex>9</maxIndex>
        </rollingPolicy>
        <triggeringPolicy class="ch.qos.logback.core.rolling.SizeBasedTriggeringPolicy">
          <maxFileSize>5MB</maxFileSize>
        </triggeringPolicy>
        <encoder><pattern>%level é %msg%n</pattern></encoder>
      </appender>
      <appender name="queue" class="ch.qos.logback.classic.AsyncAppender">
        <appender-ref ref="file"/>
      </appender>
      <root level="INFO"><appender-ref ref="queue"/><appender-ref ref="other"/></root>
    </configuration>""",
    "log4j2.xml": """<Configuration xmlns="urn:log4j" dest="named/status.log">
      <Properties><Property name="mark">é</Property></Properties>
      <Appenders>
        <File name="other" fileName="named/other.log"/>
        <RollingFile name="file" filepattern="named/svc.%d.%i.log.gz">
          <FileName>named/svc.log</FileName>
          <ThresholdFilter level="ERROR"/>
          <PatternLayout pattern="%level ${mark} %m%n"/>
          <Policies><TimeBasedTriggeringPolicy/><SizeBasedTriggeringPolicy size="5 MB"/></Policies>
        </RollingFile>
        <Async name="queue"><AppenderRef ref="other"/><AppenderRef ref="file"/></Async>
      </Appenders>
      <Loggers><Root level="INFO"><AppenderRef ref="queue"/></Root></Loggers>
    </Configuration>""",
}


@pytest.mark.parametrize("file", OWN_XML)
def test_a_jvm_config_of_ones_own_keeps_its_layout_and_writes_nowhere_else(file, tmp_path, monkeypatch):
    need_logger(file.removesuffix(".xml"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / file).write_bytes(OWN_XML[file].replace("\n", "\r\n").encode("utf-8-sig"))
    with session(command_for(f"{file}#file")) as adapter:
        adapter.open(tmp_path / "logs")
        for n in range(200):  # logback looks at the size only now and then
            adapter.do("emit", events=[f"{n:03}" + "x" * 300])
            time.sleep(0.02)
            if len(list((tmp_path / "logs").glob("*.gz"))) == 2:
                break
        adapter.do("close")
        assert adapter.stderr() == ""
    assert {path.name for path in tmp_path.iterdir()} == {file, "logs"}
    names = sorted(re.sub(r"\d{4}-..-..\.", "", path.name) for path in (tmp_path / "logs").iterdir())
    assert names == ["other.log", "svc.1.log.gz", "svc.2.log.gz", "svc.log"]
    assert (tmp_path / "logs/svc.log").read_text().startswith("ERROR é ")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<configuration>", "no element found"),
        ("<configuration/>", "no record reaches a log file"),
        ("<a>" * 100 + "</a>" * 100, "nested more than"),
        ('<configuration><include file="absent.xml"/></configuration>', "absent.xml, which is not found"),
        ('<configuration><include file="logback.xml"/></configuration>', "or itself"),
        ("<configuration><springProfile/></configuration>", "logback says: .*springProfile"),
    ],
    ids=["syntax", "empty", "nesting", "missing", "circular", "unknown"],
)
def test_a_jvm_config_that_cannot_be_checked_is_explained(text, message, tmp_path, monkeypatch):
    need_logger("logback")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logback.xml").write_text(text)
    with pytest.raises(NoVerdict, match=message):
        command_for(str(tmp_path / "logback.xml"))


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


RECORDS = {"do": "emit", "bytes": 900, "count": 13, "paced": True}
CRASH = [RECORDS, {"do": "restart"}, RECORDS, {"do": "tear"}, RECORDS]
REFUSED_RENAME = [{"do": "fault", "call": "rename"}, RECORDS, {"do": "heal"}, RECORDS]


@pytest.mark.parametrize(
    ("name", "steps", "broken"),
    [
        ("jul", CRASH, {"common.torn-tail"}),
        ("spdlog", CRASH, {"common.torn-tail"}),
        ("log4js", CRASH, {"common.torn-tail"}),
        ("lumberjack", CRASH, {"common.torn-tail"}),
        ("s6-log", CRASH, set()),
        ("ruby", REFUSED_RENAME, {"rotating.recovers"}),
    ],
)
def test_one_logger_of_each_runtime_breaks_what_it_is_known_to(name, steps, broken):
    with Subject(tuple(adapter_of(name))).start() as target:
        judge = play(target, Scenario("rotating", {"maxBytes": 5000, "keep": 3}, steps)).judge
    assert judge.checks["rotating.cap"]
    assert judge.failures.keys() == broken


def test_a_check_starts_a_logger_of_another_runtime_directly_and_any_other_command_as_it_is():
    need_logger("winston")
    direct = without_launcher(command_for("winston"))
    assert sys.executable not in direct and any(word.endswith("serve.cjs") for word in direct)
    for command in [*ADAPTER, "stdlib"], [*ADAPTER, "logging.yaml"], ["node", "adapter.js"]:
        assert without_launcher(command) == command


def test_a_notice_in_the_log_reports_a_loss_even_if_its_own_write_is_cut_short():
    need_logger("rotatelogs")  # after a failed write, it empties the file and says so there
    faults = [
        {"do": "fault", "effect": "short", "nth": 3, "keep": -1},
        {"do": "fault", "call": "write", "nth": 2},
    ]
    scenario = Scenario("rotating", {"maxBytes": 1000, "keep": 3}, [*faults, {"do": "emit"}, {"do": "emit"}])
    with Subject(tuple(command_for("rotatelogs"))).start() as target:
        run = play(target, scenario)
    assert len(run.gate.fired_steps) == 2 and run.judge.checks["rotating.reported"]
    assert "rotating.reported" not in run.judge.failures
