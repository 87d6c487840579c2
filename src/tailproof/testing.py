"""A check as part of a pytest suite, with one test for each rule and one for the sweep.

from tailproof.testing import conformance

test_sink = conformance(["node", "adapter.mjs"], profile="sink", budget=20)
"""

import fcntl
import hashlib
import inspect
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import pytest

from tailproof.check.plan import Plan
from tailproof.faults.protection import refusal
from tailproof.report.text import printable_lines
from tailproof.report.wording import flaky, why_cut_short, why_dismissed, why_hidden
from tailproof.spec.book import HAZARDS, PROFILES, all_rules, rules_of
from tailproof.spec.history import Json

Word = str | os.PathLike[str]

_TAILPROOF = (sys.executable, "-P", "-m", "tailproof")
_LOGGERS_PROFILE = "rotating"
_SWEEP = "sweep"  # in place of a rule: the test that is skipped if a sweep was cut short


def conformance(
    subject: Sequence[Word] | type | None = None,
    *,
    profile: str | None = None,
    logger: Word | None = None,
    budget: float | None = None,
    seed: int | None = None,
    rules: Sequence[str] = (),
    hazards: Sequence[str] = (),
    strict: bool = False,
    known: Word | None = None,
    corpus: Word | None = None,
    writable: Sequence[Word] = (),
    options: Sequence[Word] = (),
) -> Callable[..., None]:
    """Make a test, parametrised by rule. Give it a name that starts with `test_`.

    `subject` is an adapter's command as a list, or a class as for `tailproof adapter --class`.
    In its place, `logger` takes whatever `--logger` takes, and needs no `profile`.
    The keywords are the options of `tailproof check`, with `hazards` for `--with`.
    `options` passes on any others.
    The check runs once, however many rules and xdist workers there are.
    """
    if (subject is None) == (logger is None):
        raise TypeError("give either an adapter's command, a class or logger=")
    profile = profile or (_LOGGERS_PROFILE if logger else "")
    if profile not in PROFILES:
        raise ValueError(f"profile must be one of {', '.join(PROFILES)}, not {profile!r}")
    if any(isinstance(each, str) for each in (rules, hazards, writable, subject)):
        raise TypeError("give the command, the rules, the hazards and the writable paths as lists")
    asked = Plan(rules=tuple(rules), hazards=tuple(hazards))
    applying = rules_of(profile, filter(asked.asks_for, HAZARDS))
    selected = [rule.id for rule in applying if asked.selects(rule.id)]
    if not selected:
        raise ValueError(f"no rule of the {profile} profile matches {', '.join(rules)}")
    numbers, paths = {"budget": budget, "seed": seed}, {"known": known, "corpus": corpus, "logger": logger}
    command = _class_command(subject, profile) if isinstance(subject, type) else subject or ()
    arguments = [
        *(f"--{name}={value}" for name, value in numbers.items() if value is not None),
        *(f"--{name}={os.fspath(path)}" for name, path in paths.items() if path is not None),
        *(["--strict"] if strict else []),
        *(f"--rule={glob}" for glob in rules),
        *(f"--with={hazard}" for hazard in hazards),
        *(f"--writable={os.fspath(path)}" for path in writable),
        *(os.fspath(word) for word in options),
        "--",
        *(os.fspath(word) for word in command),
    ]

    @pytest.mark.parametrize("rule", [*selected, _SWEEP])
    def test(rule: str, request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> None:
        shared = tmp_path_factory.getbasetemp()
        if hasattr(request.config, "workerinput"):  # xdist gives each worker a folder inside the run's
            shared = shared.parent
        test_id = request.node.nodeid.rpartition("[")[0]
        folder = shared / f"tailproof-{hashlib.sha256(test_id.encode()).hexdigest()[:12]}"
        run = _check_once(folder, arguments, profile)
        if rule == _SWEEP:
            _judge_sweep(run)
            return
        if rule == selected[0]:  # a hazard that only the adapter or `options` names has no tests of its own
            for other in run["rules"]:
                if other["id"] not in selected and other["verdict"] == "fail":
                    _judge(run, other["id"], strict)
        _judge(run, rule, strict)

    return test


def _class_command(subject: type, profile: str) -> list[str]:
    if "<locals>" in subject.__qualname__:
        raise ValueError(f"{subject.__name__} is run in another process, so define it outside any function")
    return [*_TAILPROOF, "adapter", profile, "--class", f"{inspect.getfile(subject)}:{subject.__qualname__}"]


def _check_once(folder: Path, arguments: list[str], profile: str) -> Json:
    """The run's report. Whichever test comes first makes it, and the others wait for the lock."""
    folder.mkdir(exist_ok=True)
    report, ending = folder / "report.json", folder / "ending.json"
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ending.exists():
            done = subprocess.run(
                [*_TAILPROOF, "check", f"--out={folder}", f"--json={report}", *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                env=_environment(
                    imports="--class" in arguments or any(word.startswith("--logger") for word in arguments)
                ),
            )
            ending.write_text(json.dumps([done.returncode, done.stderr.decode(errors="replace")]))
    status, complaint = json.loads(ending.read_text())
    if status not in (0, 1) or not report.exists():
        pytest.fail(f"no verdict: {printable_lines(complaint.strip())}", pytrace=False)
    document = json.loads(report.read_bytes())
    for path in document.get("refusedPaths", ()):
        warnings.warn(printable_lines(f"tailproof {refusal(path)}"), stacklevel=1)
    run: Json = document["runs"][0]
    if run["profile"] != profile:
        pytest.fail(f"the test is for a {profile}, but the adapter is a {run['profile']}", pytrace=False)
    return run


def _environment(*, imports: bool) -> dict[str, str]:
    """A class or a logger must find what its module imports, and pytest may have added to the path."""
    return {**os.environ, **({"PYTHONPATH": os.pathsep.join(sys.path)} if imports else {})}


def _judge_sweep(run: Json) -> None:
    if "lacks" in run:
        pytest.fail(f"no verdict: {printable_lines(run['lacks'])}", pytrace=False)
    if run["cutShort"]:
        pytest.skip(why_cut_short(run["cutShort"]))
    if not any(each["verdict"] == "pass" for each in run["rules"]):
        pytest.skip("no rule passed, so the sweep did not have to finish")


def _warn(message: str) -> None:
    """Unlike a skip, a warning turns pytest's summary yellow. `-W error` must not make it a failure."""
    with warnings.catch_warnings(action="always"):
        warnings.warn(f"tailproof: {message}", stacklevel=1)


def _judge(run: Json, id: str, strict: bool) -> None:
    result: Json = next((each for each in run["rules"] if each["id"] == id), {"verdict": "not-exercised"})
    if "dismissed" in result:
        _warn(f"{id} is {why_dismissed(**result['dismissed'])}")
    if "hiddenBy" in result:
        pytest.skip(why_hidden(result["hiddenBy"]))
    if result["verdict"] not in ("fail", "known") and "lacks" in run:
        pytest.fail(f"no verdict: {printable_lines(run['lacks'])}", pytrace=False)
    if "dismissed" in result:
        pytest.skip(why_dismissed(**result["dismissed"]))
    if "cannotApply" in result:
        pytest.skip(f"cannot apply to this writer ({result['cannotApply']})")
    if result["verdict"] == "not-exercised":
        pytest.skip("not exercised")
    if result.get("stale"):
        stale = f"{id} is listed as a known failure, but passed"
        if strict:
            pytest.fail(stale, pytrace=False)
        pytest.skip(stale)
    if result["verdict"] == "pass":
        if run["cutShort"]:
            _warn(f"passed, but {why_cut_short(run['cutShort'])}")
        return
    rule = all_rules()[id]
    message = printable_lines(result["message"])
    if not result["recurs"]:
        message += f" ({flaky(**result['replays'])})"
    if result["verdict"] == "known":
        pytest.xfail(f"known failure: {message}")
    if rule.level == "SHOULD" and not strict:
        pytest.xfail(f"broken SHOULD: {message}")
    heading = f"{id} ({rule.level}): {rule.summary}"
    pytest.fail("\n".join([heading, *result["details"], f"  seed      {run['seed']}"]), pytrace=False)
