"""A logger is one folder, and its manifest says where each promise comes from."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

from tailproof.cli import main
from tailproof.loggers import manifest
from tailproof.loggers.manifest import find, names
from tailproof.spec.book import HAZARDS, all_rules
from tailproof.spec.errors import NoVerdict

KEYS = {"title", "runs", "install", "needs", "features", "limits", "notes", "profile", "kind"}
KEYS |= {"declares", "sources", "hazards", "unpromised", "variants"}
WITH_VARIANTS = [*names(), *(f"{n}+{v}" for n in names() for v in find(n).manifest.get("variants", {}))]


@pytest.mark.parametrize("name", WITH_VARIANTS)
def test_each_declaration_has_a_source(name):
    found = find(name).manifest
    assert found.keys() <= KEYS
    assert found["declares"].keys() == found["sources"].keys()
    assert found.get("hazards", {}).keys() <= set(HAZARDS)
    assert found.get("unpromised", {}).keys() <= all_rules().keys()
    assert ("install" in found) == ("needs" in found)


def test_a_new_folder_is_a_new_logger_and_its_silence_promises_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(manifest, "HOME", str(tmp_path))
    (tmp_path / "no_manifest").mkdir()
    (tmp_path / "my_log").mkdir()
    (tmp_path / "my_log/manifest.toml").write_text('declares = {files = ["a"], onFault.rotate = "grow"}')
    assert names() == ["my-log"]
    assert find("my-log").declares["retention"] == "instance"
    assert find("my-log").declares["onFault"] == {"write": "stop", "rotate": "grow"}
    assert find("my-log+resume").declares["onFault"] == {"write": "drop", "rotate": "grow"}
    with pytest.raises(NoVerdict, match="no variant 'gzip'"):
        find("my-log+gzip")


def test_the_list_says_what_is_installed(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    lines = {line.split()[0]: line for line in CliRunner().invoke(main, ["loggers"]).output.splitlines()}
    assert list(lines) == names()
    assert lines["stdlib"].endswith("  installed")
    assert lines["svlogd"].endswith("not installed. Run: apt install runit")
    assert "outside: The docstring" in CliRunner().invoke(main, ["loggers", "loguru+watch"]).output


def test_an_adapter_starts_without_the_checker_or_other_loggers():
    script = "import sys, tailproof.loggers.__main__ as m; m.serve('stdlib'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], input="", text=True).split()
    assert "tailproof.loggers.stdlib" in loaded
    assert not {"click", "rich", "hypothesis", "yaml", "tailproof.engine", "tailproof.loggers.loguru"} & {
        *loaded
    }
