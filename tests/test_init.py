import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
from commands import runs_in, tailproof, verdicts
from support import lacking, need

from tailproof.spec.validation import validator

PROGRAMS = {"node": "node", "python": "python3", "go": "go"}
# A rule that the stand-in breaks.
BROKEN = {"sink": "sink.cap", "mirror": "mirror.cap", "daemon": "daemon.gating", "rotating": "rotating.cap"}
BROKEN |= {"sessions": "rotating.cap", "exporter": "exporter.flush"}


def adapter_from_init(profile, language, *file):
    """Follow the instructions that init prints, up to the adapter's command."""
    need((PROGRAMS | MORE_PROGRAMS)[language])
    result = tailproof("init", "--profile", profile, "--language", language, *file)
    assert result.exit_code == 0
    (instructions,) = (line for line in result.stdout.splitlines() if "tailproof check --" in line)
    build, _, command = instructions.partition("tailproof check --")
    subprocess.run(build + "true", shell=True, check=True)
    return shlex.split(command)


@pytest.mark.parametrize("language", PROGRAMS)
@pytest.mark.parametrize("profile", BROKEN)
@pytest.mark.usefixtures("only_verdicts")
def test_the_adapter_runs_as_it_is_and_gets_a_verdict(tmp_path, monkeypatch, profile, language):
    monkeypatch.chdir(tmp_path)
    command = adapter_from_init(profile, language)
    requests = '{"id":1,"op":"hello","protocol":1,"extra":0}\n{"id":2,"op":"toString"}\n'
    hello, unknown = map(json.loads, subprocess.check_output(command, input=requests, text=True).splitlines())
    validator("protocol.json#/$defs/helloReply").validate(hello)
    assert unknown == {"id": 2, "ok": False, "refused": "unsupported"}

    expected = {BROKEN[profile]: "fail"}
    if profile == "sink":  # a pass takes all the fixed scenarios, so each language gets just one
        expected["common.no-hang"] = "pass"
    rules = [f"--rule={rule}" for rule in expected]
    result = tailproof("check", "--budget=0", "-j1", "--json=report.json", *rules, "--", *command)
    assert result.exit_code == 1, result.output
    assert verdicts(runs_in(tmp_path / "report.json")[0]) == expected


MORE_PROGRAMS = {"java": "javac", "rust": "cargo", "ruby": "ruby", "typescript": "esbuild"}
EVENTS = {
    "sink": ({"sessionId": "a", "text": "é"}, "a.ndjson", '{"sessionId":"a","text":"é"}\n'),
    "mirror": ({"z": 1, "a": 2}, "events.jsonl", '{"z":1,"a":2}\n'),
    "rotating": ("é", "app.log", "é\n"),
    "sessions": ({"session": "a", "record": "é"}, "a.log", "é\n"),
    "exporter": ("é", None, None),
    "daemon": ({"name": "n", "metadata": {}, "status": "ok"}, None, None),
}


def use_debians_crates(folder):
    """So that cargo downloads nothing."""
    crates = Path("/usr/share/cargo/registry")
    if not list(crates.glob("serde_json-*")):
        lacking("librust-serde-json-dev")
    (folder / ".cargo").mkdir()
    config = f'source.crates-io.replace-with = "debian"\nsource.debian.directory = "{crates}"\n'
    (folder / ".cargo/config.toml").write_text(config)


@pytest.mark.parametrize("language", MORE_PROGRAMS)
def test_the_other_languages_serve_every_profile(tmp_path, monkeypatch, language):
    """In one folder, so that Rust's libraries are built once."""
    monkeypatch.chdir(tmp_path)
    if language == "rust":
        use_debians_crates(tmp_path)
    if language == "typescript":  # so that npx downloads nothing
        (tmp_path / "node_modules/.bin").mkdir(parents=True)
        (tmp_path / "node_modules/.bin/esbuild").symlink_to(need("esbuild"))
    for profile, (event, name, line) in EVENTS.items():
        command = adapter_from_init(profile, language, "--force")
        requests = [{"op": "hello"}, {"op": "open", "dir": str(tmp_path), "config": {}}]
        if profile == "daemon":
            requests += [{"op": "start", "span": 1, **event}, {"op": "end", "span": 1, "error": "e", **event}]
        requests += [{"op": "emit", "events": [event]}, {"op": "flush"}, {"op": "close"}, {"op": "stats"}]
        lines = "".join(json.dumps({"id": 1, **request}) + "\n" for request in [*requests, {"op": "dance"}])
        output = subprocess.check_output(command, input=lines, text=True)
        *replies, unknown = map(json.loads, output.splitlines())
        validator("protocol.json#/$defs/helloReply").validate(replies[0])
        assert [reply["ok"] for reply in replies] == [True] * len(requests) and replies[-1]["stats"]
        assert unknown == {"id": 1, "ok": False, "refused": "unsupported"}
        assert not name or (tmp_path / name).read_text() == line


def test_a_projects_cargo_toml_is_left_alone(tmp_path):
    (tmp_path / "Cargo.toml").write_text("mine")
    assert tailproof("init", "--profile=sink", "--language=rust", "--force", tmp_path).exit_code == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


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
