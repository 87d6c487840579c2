"""Runs the checks of a logger, and stores what they found under `results/LOGGER/`.

By default the plain check has no budget, so it finishes its sweep of single faults. Hazards get checks
of their own, with a budget. Each check leaves a summary and its failing scenarios.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from tailproof.hosts.host import CONCURRENT
from tailproof.loggers.manifest import find
from tailproof.spec.history import Json

RESULTS = Path(__file__).resolve().parent / "results"
SCRIPTS = RESULTS.with_name("confirm")
CHECKS: dict[str, list[str]] = {
    "plain": [],
    "hazards": ["peers", "outside", "power"],
    **{hazard: [hazard] for hazard in ("memory", "threads", "clock", "outside")},
}
CHECKS_OF_KIND = {
    "size": ["plain", "hazards", "memory", "threads"],
    "time": ["plain", "clock"],
    "outside": ["plain", "outside"],
    "server": ["plain", "outside"],
    "exporter": ["plain"],
}
SEED = 1


def checks_of(name: str) -> list[str]:
    logger = find(name)
    return [
        each for each in CHECKS_OF_KIND[logger.kind] if each != "threads" or CONCURRENT in logger.features
    ]


def stored(logger: str, check: str) -> Json | None:
    path = RESULTS / logger / f"summary-{check}.json"
    return json.loads(path.read_bytes()) if path.exists() else None


def measure(logger: str, check: str, budget: int | None, jobs: int) -> None:
    folder = RESULTS / logger
    options = [f"--seed={SEED}", f"--jobs={jobs}", *[f"--budget={budget}"] * (budget is not None)]
    for hazard in CHECKS[check]:
        options += [f"--with={hazard}", f"--rule={hazard}.*"]
    with TemporaryDirectory() as scratch:
        out, report = Path(scratch, "out"), Path(scratch, "report.json")
        out.mkdir()
        for scenario in folder.glob(
            f"{find(logger).profile}*.json"
        ):  # replayed first, so a small budget forgets no failure
            shutil.copy(scenario, out)
        files = [f"--out={out}", f"--json={report}", f"--write-known={scratch}/known.txt"]
        subprocess.run([sys.executable, "-m", "tailproof", "check", "--logger", logger, *options, *files])
        reported = json.loads(report.read_bytes()) if report.exists() else {}
        if not reported.get("runs"):
            print(f"{logger} could not be checked, so its results are left as they were", file=sys.stderr)
            return
        summary = _summarise(reported["runs"][0], reported.get("error"))
        summary["method"] = {"budget": budget, "jobs": jobs, **_circumstances()}
        folder.mkdir(exist_ok=True)
        for name in _scenarios(stored(logger, check)):
            (folder / name).unlink()
        for name in _scenarios(summary):
            shutil.copy(out / name, folder)
        if check == "plain" and Path(scratch, "known.txt").exists():
            shutil.copy(Path(scratch, "known.txt"), folder)
    _store(folder / f"summary-{check}.json", summary)


def confirmations(logger: str) -> dict[str, str]:
    """The rules that a script has seen broken without tailproof, and what it saw."""
    path = RESULTS / logger / "confirmed.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def confirm(logger: str) -> None:
    seen = {}
    for script in sorted(SCRIPTS.glob(f"{logger}.*.py")):
        done = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, timeout=300)
        print(f"{script.name}: {done.stdout.strip()}")
        if done.returncode == 0:
            seen[script.stem.removeprefix(f"{logger}.")] = done.stdout.strip()
    path = RESULTS / logger / "confirmed.json"
    path.unlink(missing_ok=True)
    if seen:
        _store(path, seen)


def _store(path: Path, content: Json) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")


def _scenarios(summary: Json | None) -> list[str]:
    return [rule["scenario"] for rule in summary["rules"].values() if "scenario" in rule] if summary else []


def _circumstances() -> Json:
    machine = f"{platform.system()} on {platform.machine()} with {os.cpu_count()} cores"
    return {"machine": machine, "load": round(os.getloadavg()[0], 1), "date": date.today().isoformat()}


def _summarise(run: Json, error: str | None) -> Json:
    summary = {key: run[key] for key in ("name", "seconds", "scenarios", "faultsFired", "skipped")}
    summary["sweeps"] = {name: each["sweep"] for name, each in run["hazards"].items()} or {
        "plain": run["sweep"]
    }
    summary["untried"] = [phrase for phrase in run["untried"] if "--" not in phrase]  # not the other checks
    if not run["complete"]:
        summary["incomplete"] = run.get("lacks") or error
    summary["rules"] = {rule["id"]: _summarise_rule(rule) for rule in run["rules"]}
    return summary


def _summarise_rule(rule: Json) -> Json:
    summary: Json = {key: rule[key] for key in ("verdict", "checks", "hiddenBy", "recurs") if key in rule}
    if rule["verdict"] == "fail":
        # Up to the first line of what was seen: a stack trace and the replay command name local paths.
        end = next(number for number, line in enumerate(rule["details"]) if line.startswith("  saw"))
        summary["details"] = [line.removeprefix("  ") for line in rule["details"][: end + 1]]
        summary["scenario"] = Path(rule["scenario"]).name
    return summary
