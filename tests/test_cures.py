"""A cure fits the cause that the shrunk scenario shows."""

import json
import pkgutil
import re
import subprocess
import sys
from logging.handlers import RotatingFileHandler, TimedRotatingFileHandler

import pytest
from results import EMIT, RESTART, fault, finding, result_with

from tailproof.loggers.manifest import find
from tailproof.report import cures, severity
from tailproof.report.wording import cure_of
from tailproof.spec.book import all_rules

MULTIBYTE = {"do": "emit", "text": "multibyte"}
OURS = "tailproof.reference.handlers.RotatingFileHandler"


@pytest.mark.parametrize(
    ("rule", "steps", "words"),
    [
        ("rotating.cap", [MULTIBYTE], "not its characters"),
        ("rotating.cap", [fault("rename"), EMIT], "failed rename"),
        ("rotating.cap", [EMIT, RESTART, EMIT], "size that it already has"),
        ("rotating.cap", [EMIT, {"do": "close"}, EMIT], "size that it already has"),
        ("rotating.cap", [{"do": "emit", "count": 12, "then": "restart"}], "size that it already has"),
        ("rotating.cap", [EMIT, fault("stat"), RESTART, EMIT], "failed `stat`"),
        ("rotating.cap", [EMIT, {"do": "fault"}, RESTART, EMIT], "a failed call"),
        ("rotating.cap", [{"do": "fault", "effect": "short"}, EMIT], "short write"),
        ("rotating.cap", [fault("rename", effect="kill-before"), EMIT], "A kill"),
        ("rotating.newest", [{"do": "emit", "bytes": 1000, "count": 257}], "wrap around"),
        ("rotating.newest", [{"do": "emit", "count": 30}, RESTART, EMIT], "On opening"),
        ("common.torn-tail", [EMIT, {"do": "tear"}, EMIT], "On opening the file, read"),
        ("common.whole-lines", [EMIT], "only at the end of a line"),
    ],
)
def test_the_cure_fits_the_cause(rule, steps, words):
    cure = cure_of(result_with(), finding(rule, *steps))
    assert words in cure
    assert cure != all_rules()[rule].cure


@pytest.mark.parametrize(
    "found",
    [
        finding("rotating.cap", EMIT),
        finding("rotating.cap", EMIT, {"do": "close"}),
        finding("rotating.cap", MULTIBYTE, replays=(0, 5)),
        finding("common.whole-lines", fault("write", effect="short"), EMIT),
    ],
)
def test_with_no_sure_cause_it_is_that_of_the_rule_book(found):
    assert cure_of(result_with(), found) == all_rules()[found.failure.rule].cure


def test_our_handler_is_named_for_the_standard_one_where_it_would_help():
    standard = result_with(features=["stdlib-handler"])
    assert OURS in cure_of(standard, finding("rotating.cap"))
    assert OURS not in cure_of(standard, finding("memory.bounded"))
    assert OURS not in cure_of(result_with(), finding("rotating.cap"))


@pytest.mark.parametrize(
    ("logger", "standard"),
    [("stdlib", RotatingFileHandler), ("stdlib+daily", TimedRotatingFileHandler), ("stdlib+watched", None)],
)
def test_the_handler_that_is_named_is_a_subclass_of_the_one_that_failed(logger, standard):
    cure = cure_of(result_with(features=find(logger).features), finding("rotating.newest"))
    named = re.findall(r"`(tailproof\.[\w.]+)`", cure)
    assert [issubclass(pkgutil.resolve_name(name), standard) for name in named] == [True] * bool(standard)


@pytest.mark.parametrize(
    ("handler", "is_standard"), [("logging.handlers.RotatingFileHandler", True), (OURS, False)]
)
def test_a_config_says_whether_it_names_the_standard_handler(tmp_path, handler, is_standard):
    file = {"class": handler, "filename": "app.log", "maxBytes": 1000, "backupCount": 2}
    config = {"version": 1, "handlers": {"file": file}, "root": {"handlers": ["file"]}}
    (tmp_path / "logging.json").write_text(json.dumps(config))
    command = [sys.executable, "-m", "tailproof.loggers", "logging.json"]
    hello = '{"id": 1, "op": "hello", "protocol": 1}\n'
    reply = subprocess.check_output(command, input=hello, text=True, cwd=tmp_path, timeout=60)
    assert ("stdlib-handler" in json.loads(reply)["features"]) == is_standard


def test_the_tables_name_only_real_rules():
    assert {rule for rules in cures._CURES for rule in rules} <= all_rules().keys()
    harms = severity._STOPS_THE_PROGRAM | severity._LOSES_DATA | severity._LEAKS_DATA | severity._OVERSHOOTS
    assert harms <= {rule.partition(".")[2] for rule in all_rules()}
