"""Checks the well-known loggers, confirms what they break, and rewrites docs/scoreboard.md.

With names of loggers it checks only those, and takes the others from `results/`.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tailproof.loggers.manifest import names
from tailproof.spec.book import rules_of
from tailproof.spec.history import Json

FOLDER = Path(__file__).resolve().parent
PAGE_PATH = FOLDER.parent / "docs/scoreboard.md"
LOGGERS = names()
OPTIONS = ["--seed", "1", "--budget", "45"]
CELLS = {"pass": "kept", "fail": "**broken**", "not-exercised": "not exercised"}

PAGE = """# Scoreboard

These are findings against each logger's stated promises, as
[loggers.md](loggers.md#what-each-logger-is-taken-to-declare) reads them. The loggers promise different
things, so the table is no ranking. A SHOULD is hardening, which a logger need not have promised. "Kept" means
that no scenario within the budget broke the rule.

`python scoreboard/make.py` writes this page. It runs `tailproof check --logger NAME {options}` for each
logger, then confirms each broken MUST with a script that does not use tailproof.

{table}

To replay a finding, from a clone:

    tailproof replay scoreboard/results/stdlib/rotating.cap.json -- python -m tailproof.loggers stdlib

{findings}"""


def measure(logger: str) -> None:
    """Fill the logger's folder: its failing scenarios, a known-failures file and a summary."""
    results = FOLDER / "results" / logger
    with TemporaryDirectory() as scratch:
        out, report = Path(scratch, "out"), Path(scratch, "report.json")
        files = [f"--out={out}", f"--json={report}", f"--write-known={out}/known.txt"]
        command = [sys.executable, "-m", "tailproof", "check", "--logger", logger, *OPTIONS, *files]
        if subprocess.run(command).returncode not in (0, 1):
            sys.exit(f"there is no verdict on {logger}, so its results are left as they were")
        run = json.loads(report.read_bytes())["runs"][0]
        summary = {key: run[key] for key in ("name", "scenarios", "faultsFired")}
        summary["rules"] = {rule["id"]: _summarise(logger, rule) for rule in run["rules"]}
        (out / "summary.json").write_text(json.dumps(summary, indent=2) + "\n", encoding="utf-8")
        shutil.rmtree(results, ignore_errors=True)
        shutil.copytree(out, results)


def _summarise(logger: str, rule: Json) -> Json:
    if rule["verdict"] != "fail":
        return {"verdict": rule["verdict"]}
    # Up to the first line of what was seen: a stack trace and the replay command name local paths.
    end = next(number for number, line in enumerate(rule["details"]) if line.startswith("  saw"))
    details = [line.removeprefix("  ") for line in rule["details"][: end + 1]]
    summary = {"verdict": "fail", "scenario": Path(rule["scenario"]).name, "details": details}
    script = FOLDER / f"confirm/{logger}.{rule['id']}.py"
    if script.exists():
        done = subprocess.run([sys.executable, script], stdout=subprocess.PIPE, text=True, timeout=300)
        if done.returncode == 0:
            summary["confirmed"] = done.stdout.strip()
    return summary


def summaries() -> dict[str, Json]:
    paths = sorted(FOLDER.glob("results/*/summary.json"))
    found = {path.parent.name: json.loads(path.read_bytes()) for path in paths}
    untried = {rule.id: {"verdict": "not-exercised"} for rule in rules_of("rotating")}  # in an older result
    return {logger: summary | {"rules": untried | summary["rules"]} for logger, summary in found.items()}


def unconfirmed() -> list[str]:
    """The broken MUSTs that no script has reproduced."""
    return [
        f"{logger}.{rule.id}"
        for logger, summary in summaries().items()
        for rule in rules_of("rotating")
        if rule.level == "MUST"
        and (found := summary["rules"][rule.id])["verdict"] == "fail"
        and "confirmed" not in found
    ]


def _table(results: list[Json]) -> str:
    rows = [["rule", *(each["name"] for each in results)], ["---"] * (len(results) + 1)]
    for rule in rules_of("rotating"):
        verdicts = [each["rules"][rule.id]["verdict"] for each in results]
        if set(verdicts) != {"not-exercised"}:
            rows.append([f"`{rule.id}` ({rule.level})", *(CELLS[verdict] for verdict in verdicts)])
    rows.append(["scenarios run", *(f"{each['scenarios']:,}" for each in results)])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _findings(logger: str, summary: Json) -> str:
    parts = []
    for rule in rules_of("rotating"):
        found = summary["rules"][rule.id]
        if found["verdict"] != "fail":
            continue
        scenario = f"[scenario](../scoreboard/results/{logger}/{found['scenario']})"
        parts.append(f"**`{rule.id}`** ({rule.level}, {scenario}): {rule.summary}")
        parts.append("\n".join("    " + line for line in found["details"]))
        if "confirmed" in found:
            script = f"../scoreboard/confirm/{logger}.{rule.id}.py"
            parts.append(f"[Confirmed without tailproof]({script}): {found['confirmed']}.")
        elif rule.level == "MUST":
            parts.append("**Not confirmed** without tailproof, so it may be a slip in the adapter.")
    return "\n\n".join([f"## {summary['name']}", *(parts or ["No rule was seen broken."])]) + "\n"


def page() -> str:
    results = summaries()
    return PAGE.format(
        options=" ".join(OPTIONS),
        table=_table(list(results.values())),
        findings="\n".join(_findings(logger, summary) for logger, summary in results.items()),
    )


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(LOGGERS):
        sys.exit(f"there is no logger {min(unknown)!r}; the loggers are {', '.join(LOGGERS)}")
    for logger in sys.argv[1:] or LOGGERS:
        measure(logger)
    PAGE_PATH.write_text(page(), encoding="utf-8")
    if missing := unconfirmed():
        sys.exit(f"not confirmed by a script in scoreboard/confirm/: {', '.join(missing)}")


if __name__ == "__main__":
    main()
