"""`--logger` with a Python service's own config."""

import gzip
import json
import select
import socket
import subprocess

import pytest
import yaml
from commands import quick_check, runs_in, verdicts

from tailproof.check import Subject
from tailproof.loggers import command_for, commands_for
from tailproof.spec.errors import NoVerdict

SERVICE = """
import gzip, json, logging, os, queue, shutil, socket
from logging.config import dictConfig
from logging.handlers import QueueHandler, QueueListener, RotatingFileHandler

records = queue.Queue()

class Json(logging.Formatter):
    def format(self, record):
        return json.dumps({"level": record.levelname, "tag": record.tag, "text": record.getMessage()})

class Tag(logging.Filter):
    def filter(self, record):
        record.tag = "tagged"
        return True

class Gzipping(RotatingFileHandler):
    def namer(self, name):
        return name + ".gz"

    def rotator(self, source, target):
        with open(source, "rb") as plain, gzip.open(target, "wb") as packed:
            shutil.copyfileobj(plain, packed)
        os.remove(source)

class Listening(QueueHandler):
    def __init__(self, handlers):
        super().__init__(queue.Queue())
        self._listener = QueueListener(self.queue, *(handlers[n] for n in range(len(handlers))))
        self._listener.start()

class Archiving(RotatingFileHandler):
    def rotator(self, source, target):
        os.rename(source, "named/archive")

class Uploading(RotatingFileHandler):
    def rotator(self, source, target):
        socket.socket().connect(tuple(json.load(open("address"))))

if os.path.exists("applied.json"):
    LOGGING = json.load(open("applied.json"))
    dictConfig(LOGGING)
"""
QUEUE = "logging.handlers.QueueHandler"
FEEDERS = {
    "native": {"class": QUEUE, "handlers": ["other", "socket", "file"], "respect_handler_level": True},
    "connected in code": {"class": QUEUE, "queue": "ext://service.records"},
    "subclass": {"()": "service.Listening", "handlers": ["cfg://handlers.file"]},
    "buffer": {"class": "logging.handlers.MemoryHandler", "capacity": 7, "target": "file"},
}
INI = """
[loggers]
keys = root
[handlers]
keys = other, file, absent
[formatters]
keys = plain
[logger_root]
handlers = other, file
[handler_absent]
class = not_installed.Handler
[handler_other]
class = StreamHandler
args = (open("named/other.log", "a"),)
[handler_file]
class = handlers.RotatingFileHandler
formatter = plain
args = ("%(here)s/named/svc.log", "a", 10 * 1024, 5)
[formatter_plain]
format = é %(message)s
"""
TOML = """
version = 1
formatters.plain.format = "é %(message)s"
root.handlers = ["file"]
[handlers.file]
class = "logging.handlers.RotatingFileHandler"
formatter = "plain"
filename = "named/svc.log"
maxBytes = 10240
backupCount = 5
"""


@pytest.fixture
def config(tmp_path, monkeypatch):
    """A service's config. Afterwards its paths are untouched, and its socket has had no caller."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "service.py").write_text(SERVICE)
    (tmp_path / "named").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        host, port = listener.getsockname()
        (tmp_path / "address").write_text(json.dumps([host, port]))
        file = {"filename": "named/svc.log", "maxBytes": 10**6, "backupCount": 5, "formatter": "json"}
        yield {
            "version": 1,
            "formatters": {"json": {"()": "service.Json"}, "unused": {"()": "not_installed.Formatter"}},
            "filters": {"tag": {"()": "service.Tag"}},
            "handlers": {
                "file": {"class": "service.Gzipping", "level": "WARNING", **file},
                "other": {"class": "logging.FileHandler", "filename": "named/other.log"},
                "socket": {"class": "logging.handlers.SocketHandler", "host": host, "port": port},
                "queue": FEEDERS["native"],
            },
            "loggers": {"svc": {"handlers": ["queue", "other", "socket"], "filters": ["tag"]}},
        }
        assert not select.select([listener], [], [], 0)[0]
    assert not list((tmp_path / "named").iterdir())


def save(path, text):
    """As a Windows editor would."""
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    return path.name


def logged(name, directory):
    """The files after 30 records, at a cap of 1,000 and a keep of 3."""
    directory.mkdir()
    requests = [
        {"op": "open", "dir": str(directory), "config": {"maxBytes": 1000, "keep": 3}},
        {"op": "emit", "events": [f"{n:03}" + "x" * 90 for n in range(30)]},
        {"op": "close"},
    ]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    done = subprocess.run(
        command_for(f"{name}#file"), input=lines, capture_output=True, text=True, timeout=60
    )
    assert (done.stdout.count('"ok": true'), done.stderr) == (3, "")
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def assert_kept_whole(files):
    assert files.keys() - {"other.log"} == {"svc.log", "svc.log.1.gz", "svc.log.2.gz"}
    lines = (gzip.decompress(files["svc.log.1.gz"]) + files["svc.log"]).splitlines()
    assert json.loads(lines[-1]) == {"level": "WARNING", "tag": "tagged", "text": "029" + "x" * 90}


@pytest.mark.parametrize("feeder", FEEDERS)
def test_the_formatter_filter_rotator_and_queue_are_kept(feeder, config, tmp_path):
    config["handlers"]["queue"] = FEEDERS[feeder]
    assert_kept_whole(logged(save(tmp_path / "log.json", json.dumps(config, indent=2)), tmp_path / "out"))


def test_a_brokers_handler_is_not_taken_for_the_queue(config, tmp_path):
    config["handlers"]["queue"] = {"class": "not_installed.BrokerHandler", "queue": "logs"}
    config["loggers"]["svc"]["handlers"].append("file")
    assert_kept_whole(logged(save(tmp_path / "log.json", json.dumps(config)), tmp_path / "out"))


def test_yaml(config, tmp_path):
    assert_kept_whole(logged(save(tmp_path / "log.yml", yaml.safe_dump(config)), tmp_path / "out"))


def test_a_module_that_applies_its_config_on_import(config, tmp_path):
    (tmp_path / "applied.json").write_text(json.dumps(config))
    assert_kept_whole(logged("service:LOGGING", tmp_path / "out"))


@pytest.mark.parametrize(("name", "text"), [("log.ini", INI), ("log.toml", TOML)], ids=["ini", "toml"])
def test_a_file_config_and_toml(name, text, config, tmp_path):
    files = logged(save(tmp_path / name, text), tmp_path / "out")
    assert files.keys() == {"svc.log", "svc.log.1", "svc.log.2"}
    assert files["svc.log"].decode().splitlines()[-1].startswith("é 029")


def test_each_log_gets_a_check_and_a_handler_that_nothing_reaches_is_named(config, tmp_path):
    config["handlers"]["spare"] = config["handlers"]["file"] | {"filename": "named/spare.log"}
    commands = commands_for(save(tmp_path / "log.json", json.dumps(config)))
    with_each = []
    for command in commands:
        with Subject(tuple(command)).start() as simulation:
            with_each.append((simulation.hello.declares["files"][0], simulation.notice))
    notice = (
        "Not checked, as no logger's record reaches it: spare. Left out, as it names no log file: socket."
    )
    assert sorted(file for file, _ in with_each) == ["other.log", "svc.log"]
    assert with_each[0][1].endswith(notice)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"class": "service.Archiving"}, "named/archive, which is outside"),
        ({"class": "service.Uploading"}, "use the network"),
        ({"class": "service.Absent"}, "service.Absent"),
        ({"maxBytes": "10MB"}, "not supported between"),
        ({"formatter": "absent"}, "formatter .absent"),
        ({"level": "LOUD"}, "Unknown level"),
        ({"colour": "red"}, "colour"),
        ({"formatter": "fields"}, "request_id"),
    ],
)
def test_a_handler_that_cannot_be_checked_is_explained(change, message, config, tmp_path):
    config["formatters"]["fields"] = {"format": "%(request_id)s %(message)s"}
    config["handlers"]["file"].update(change)
    with pytest.raises(NoVerdict, match=message) as caught:
        command_for(save(tmp_path / "log.json", json.dumps(config)) + "#file")
    assert "Traceback" not in str(caught.value)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.json", "{", "line 1"),
        ("a.json", "[" * 100_000, "RecursionError"),
        ("a.json", " " * 2**20, "1 MiB"),
        ("a.yaml", "- 1", "must be a mapping"),
        ("a.conf", "[loggers]", "No section"),
    ],
    ids=["syntax", "nesting", "size", "list", "sections"],
)
def test_a_file_that_is_no_config_is_explained(name, text, message, config, tmp_path):
    with pytest.raises(NoVerdict, match=message):
        command_for(save(tmp_path / name, text))


@pytest.mark.usefixtures("only_verdicts")
def test_one_command_gives_a_verdict(config, tmp_path):
    name = save(tmp_path / "log.json", json.dumps(config))
    done = quick_check(tmp_path, "--logger", f"{name}#file")
    assert done.exit_code in (0, 1), done.output
    found = verdicts(runs_in(tmp_path / "report.json")[0])
    assert (found["rotating.closed"], found["rotating.keep"], found["common.torn-tail"]) == (
        "pass",
        "pass",
        "fail",
    )
