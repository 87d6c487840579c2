import json
import os
import shlex
import subprocess

import pytest
from commands import runs_in, tailproof, verdicts
from support import need

from tailproof.spec.book import PROFILES
from tailproof.spec.validation import validator

PROGRAMS = {"node": "node", "python": "python3", "go": "go"}
# A rule that the stand-in breaks.
BROKEN = {"sink": "sink.cap", "mirror": "mirror.cap", "daemon": "daemon.gating", "rotating": "rotating.cap"}


def adapter_from_init(profile, language, *file):
    """Follow the instructions that init prints, up to the adapter's command."""
    need(PROGRAMS[language])
    result = tailproof("init", "--profile", profile, "--language", language, *file)
    assert result.exit_code == 0
    (instructions,) = (line for line in result.stdout.splitlines() if "tailproof check --" in line)
    build, _, command = instructions.partition("tailproof check --")
    subprocess.run(build + "true", shell=True, check=True)
    return shlex.split(command)


@pytest.mark.parametrize("language", PROGRAMS)
@pytest.mark.parametrize("profile", PROFILES)
def test_the_adapter_runs_as_it_is_and_gets_a_verdict(tmp_path, monkeypatch, profile, language):
    monkeypatch.chdir(tmp_path)
    command = adapter_from_init(profile, language)
    requests = '{"id":1,"op":"hello","protocol":1,"extra":0}\n{"id":2,"op":"toString"}\n'
    hello, unknown = map(json.loads, subprocess.check_output(command, input=requests, text=True).splitlines())
    validator("protocol.json#/$defs/helloReply").validate(hello)
    assert unknown == {"id": 2, "ok": False, "refused": "unsupported"}

    rules = ["--rule", BROKEN[profile], "--rule", "common.no-hang"]
    result = tailproof("check", "--budget=0", "-j1", "--json=report.json", *rules, "--", *command)
    assert result.exit_code == 1, result.output
    assert verdicts(runs_in(tmp_path / "report.json")[0]) == {
        "common.no-hang": "pass",
        BROKEN[profile]: "fail",
    }


def test_an_awkward_file_name_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = adapter_from_init("sink", "python", "new folder/it's $(a).py")
    assert command == ["python3", "./new folder/it's $(a).py"]
    assert subprocess.run(command, stdin=subprocess.DEVNULL).returncode == 0


def test_it_overwrites_only_when_told_to(tmp_path):
    file = tmp_path / "adapter.py"
    file.write_text("mine")
    words = ["init", "--profile=sink", "--language=python", tmp_path]
    assert (tailproof(*words).exit_code, file.read_text()) == (2, "mine")
    assert tailproof(*words, "--force").exit_code == 0
    assert file.read_text().count("FILL IN ") == 3
    assert os.listdir(tmp_path) == ["adapter.py"]
