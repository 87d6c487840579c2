"""A config fails the check exactly if the real library, without the checker, loses records under it."""

import gzip
import os
import re
import subprocess
import sys

import pytest
import sample_configs as samples
from support import ROOT, need, need_logger

from tailproof.check import Subject
from tailproof.loggers import commands_for
from tailproof.loggers.manifest import find
from tailproof.loggers.runtimes import jvm
from tailproof.spec.errors import NoVerdict
from tailproof.variants import VARIANTS, play

RECORDS = 400  # of 100 bytes, so that they fill four files
LOSSES = {"rotating.closed", "rotating.newest", "rotating.age"}
SCENARIOS = ("01-rotations", "06-three-runs", "44-days-pass")

PYTHON_APPLICATION = """
import json, logging.config, sys
config, first, count = sys.argv[1], *map(int, sys.argv[2:])
if config.endswith("ini"):
    logging.config.fileConfig(config)
else:
    logging.config.dictConfig(json.load(open(config)))
for number in range(first, first + count):
    logging.getLogger("jobs" if number % 2 else "web").warning(f"<{number:04}>{'x' * 92}|")
"""
READERS = {
    "logging.json": samples.DICT_CONFIGS,
    "logging.ini": samples.INI_CONFIGS,
    "logback.xml": samples.LOGBACK_CONFIGS,
    "log4j2.xml": samples.LOG4J2_CONFIGS,
}


@pytest.fixture(scope="module")
def java_application(tmp_path_factory):
    for logger in "logback", "log4j2":
        need_logger(logger)
    folder = tmp_path_factory.mktemp("classes")
    classes = os.pathsep.join([*find("logback").needed("jar"), *find("log4j2").needed("jar")])
    source = ROOT / "tests/subjects/Application.java"
    subprocess.run([need("javac"), "-proc:none", "-cp", classes, "-d", folder, source], check=True)
    return lambda library: [*jvm.java(find(library), "Application", [str(folder), "."]), library]


def library_loses_records(application, folder):
    """In two runs of an application."""
    for first in 0, RECORDS // 2:
        subprocess.run([*application, str(first), str(RECORDS // 2)], capture_output=True, timeout=120)
    files = [(gzip.decompress if f.suffix == ".gz" else bytes)(f.read_bytes()) for f in folder.iterdir()]
    return len(set(re.findall(rb"<(\d+)>x{92}\|", b"".join(files)))) < RECORDS


def check_finds_a_loss(name):
    """Or refuses the config, since it cannot store a record at all."""
    try:
        commands = list(commands_for(name))
    except NoVerdict as refusal:
        assert re.search("cannot be opened|no file (in|holds)", str(refusal))
        return True
    for command in commands:
        with Subject(tuple(command)).start() as simulation:
            scenarios = VARIANTS["rotating", None].fixtures_for(simulation)
            if any(
                LOSSES & play(simulation, scenarios[each], patience=5).judge.failures.keys()
                for each in SCENARIOS
            ):
                return True
    return False


def test_an_ini_file_may_end_its_lines_with_carriage_returns(tmp_path):
    (tmp_path / "logging.ini").write_text(samples.INI_CONFIGS["sound: plain"], newline="\r")
    assert len(list(commands_for(str(tmp_path / "logging.ini")))) == 1


def test_xml_with_accents_is_read_under_an_ascii_locale(tmp_path, monkeypatch):
    need_logger("log4j2")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    config = next(iter(samples.LOG4J2_CONFIGS.values())).replace("%m", "Zoë %m")
    assert "Zoë" in config
    (tmp_path / "log4j2.xml").write_text(config, encoding="utf-8")
    assert not check_finds_a_loss(str(tmp_path / "log4j2.xml"))


@pytest.mark.parametrize(
    ("name", "case"), [(name, case) for name, cases in READERS.items() for case in cases]
)
def test_the_verdict_agrees_with_the_library(name, case, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(READERS[name][case])
    (tmp_path / "included.xml").write_text(samples.INCLUDED)
    (tmp_path / "logs").mkdir()
    if name.endswith(".xml"):
        application = request.getfixturevalue("java_application")(name.removesuffix(".xml"))
    else:
        application = [sys.executable, "-c", PYTHON_APPLICATION, name]
    found = check_finds_a_loss(name)
    assert not list((tmp_path / "logs").iterdir())
    assert (found, library_loses_records(application, tmp_path / "logs")) == (case.startswith("faulty"),) * 2
