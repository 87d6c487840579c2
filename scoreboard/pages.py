"""Renders docs/scoreboard.md, and a page for each logger under docs/scoreboard/, from the stored results."""

import re
from collections.abc import Iterable
from pathlib import Path

from checks import CHECKS, SEED
from standing import CONCERNS, Entry, Standing, State, lacks_evidence, measured

from tailproof.loggers.manifest import names
from tailproof.spec.book import HAZARDS
from tailproof.spec.history import Json

DOCS = Path(__file__).resolve().parent.parent / "docs"
TEMPLATE = Path(__file__).with_name("template.md")
# The heading and the columns of each kind's table.
KINDS = {
    "size": ("Rotation by size", ["size", "records", "faults", "threads"]),
    "time": ("Rotation by time", ["time", "size", "records", "faults", "clock"]),
    "outside": ("Rotation from outside", ["size", "records", "faults", "outside"]),
    "server": ("Servers", ["size", "records", "faults", "outside"]),
    "exporter": ("Span exporters", ["delivery", "hardening"]),
}
FAILURES = {State.BROKEN: "**broken**", State.UNPROMISED: "not promised"}


def pages() -> dict[Path, str]:
    standings = [Standing(name) for name in measured()]
    own = {DOCS / f"scoreboard/{each.name}.md": _logger_page(each) for each in standings}
    return {DOCS / "scoreboard.md": _board(standings), **own}


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _board(standings: list[Standing]) -> str:
    broken = [[entry for entry in each.entries if entry.state is State.BROKEN] for each in standings]
    unmeasured = sorted(set(names()) - set(measured()))
    return TEMPLATE.read_text(encoding="utf-8").format(
        count=len(standings),
        breakers=sum(map(bool, broken)),
        broken=sum(map(len, broken)),
        confirmed=sum(bool(entry.confirmed) for entries in broken for entry in entries),
        tables="\n\n".join(_table_of_kind(kind, standings) for kind in KINDS),
        unmeasured=f"\nNot measured: {', '.join(unmeasured)}.\n" if unmeasured else "",
        **_method(standings),
    )


def _table_of_kind(kind: str, standings: list[Standing]) -> str:
    heading, concerns = KINDS[kind]
    rows = (_row(each, concerns) for each in standings if each.logger.kind == kind)
    return f"## {heading}\n\n" + _table(["name", "version", *concerns, "swept"], rows)


def _row(standing: Standing, concerns: list[str]) -> list[str]:
    version = re.search(r"\d+(\.\d+)+", standing.title)
    link = f"[{standing.name}](scoreboard/{standing.name}.md)"
    sweep = standing.checks["plain"]["sweeps"]["plain"]
    swept = f"{sweep['pointsTried']:,} of {sweep['points']:,}"
    return [link, version[0] if version else "", *(cell(standing, concern) for concern in concerns), swept]


def cell(standing: Standing, concern: str) -> str:
    entries = standing.entries_of(concern)
    states = {entry.state for entry in entries}
    state = min(states, key=list(State).index)
    worst = [entry for entry in entries if entry.state is state]
    if state in FAILURES:
        text = f"{FAILURES[state]}: " + ", ".join(_failed_rule(standing, entry) for entry in worst)
    else:
        text = "partly tried" if state is State.UNTRIED and State.KEPT in states else state.value
    sweep = standing.sweep_of(concern) if concern in HAZARDS else None
    return f"{text} ({100 * sweep['pointsTried'] // max(sweep['points'], 1)}%)" if sweep else text


def _failed_rule(standing: Standing, entry: Entry) -> str:
    name = entry.rule.id.partition(".")[2]
    return (
        f"[{name}](../{_script(standing, entry)})" if entry.confirmed else name + "†" * entry.is_unconfirmed
    )


def _script(standing: Standing, entry: Entry) -> str:
    return f"scoreboard/confirm/{standing.name}.{entry.rule.id}.py"


def _method(standings: list[Standing]) -> Json:
    def values(methods: list[Json], key: str) -> str:
        return " or ".join(sorted({str(method[key] or "none") for method in methods}))

    by_check = {
        check: [each.checks[check]["method"] for each in standings if check in each.checks]
        for check in CHECKS
    }
    rows = [
        [check, str(len(methods)), *(values(methods, key) for key in ("budget", "jobs", "date"))]
        for check, methods in by_check.items()
        if methods
    ]
    every = [method for methods in by_check.values() for method in methods]
    loads = [method["load"] for method in every]
    table = _table(["check", "loggers that had it", "`--budget`", "`--jobs`", "date"], rows)
    return {
        "seed": SEED,
        "machines": values(every, "machine"),
        "least": min(loads),
        "most": max(loads),
        "checks": table,
    }


def _logger_page(standing: Standing) -> str:
    manifest = standing.logger.manifest
    parts = [
        f"# {standing.title}",
        f"The set-up is `{manifest['runs']}`. `tailproof loggers {standing.name}` gives its declarations and"
        " their sources. The [scoreboard](../scoreboard.md) explains the words and the method.",
        *([manifest["notes"]] if "notes" in manifest else []),
        _table(["concern", "result", "rules"], _rule_rows(standing)),
        "## What was tried",
        _table(
            ["check", "budget", "took", "scenarios", "faults fired", "fault points tried", "left untried"],
            (_check_row(check, summary) for check, summary in standing.checks.items()),
        ),
    ]
    for check, summary in standing.checks.items():
        if lacks_evidence(summary):
            parts += [f"The {check} check cannot vouch for the rules that it found unbroken:"]
            parts += [_indented(summary["incomplete"].splitlines())]
    for state, heading in (State.BROKEN, "Broken promises"), (State.UNPROMISED, "Failures of no promise"):
        if entries := [entry for entry in standing.entries if entry.state is state]:
            parts += [f"## {heading}", *(part for entry in entries for part in _finding(standing, entry))]
    if any("scenario" in entry.found for entry in standing.entries):
        replay = f"tailproof replay --logger {standing.name} scoreboard/results/{standing.name}/SCENARIO.json"
        parts += ["## Replaying a scenario", _indented([replay])]
    return "\n\n".join(parts) + "\n"


def _rule_rows(standing: Standing) -> Iterable[list[str]]:
    def named(entry: Entry) -> str:
        return f"`{entry.rule.id}`" + (
            f" (by `{entry.found['hiddenBy']}`)" if entry.state is State.HIDDEN else ""
        )

    for concern in CONCERNS:
        for state in State:
            entries = [entry for entry in standing.entries_of(concern) if entry.state is state]
            if entries and state is not State.NOT_APPLICABLE:
                result = "**broken**" if state is State.BROKEN else state.value
                yield [concern, result, ", ".join(map(named, entries))]


def _check_row(check: str, summary: Json) -> list[str]:
    sweeps = summary["sweeps"].items()
    return [
        check,
        f"{budget} s" if (budget := summary["method"]["budget"]) else "none",
        f"{summary['seconds']:.0f} s",
        f"{summary['scenarios']:,}",
        f"{summary['faultsFired']:,}",
        ", ".join(f"{name} {sweep['pointsTried']:,} of {sweep['points']:,}" for name, sweep in sweeps),
        ", ".join(summary["untried"]),
    ]


def _finding(standing: Standing, entry: Entry) -> Iterable[str]:
    rule, found = entry.rule, entry.found
    yield f"### `{rule.id}` ({rule.level})"
    yield " ".join(filter(None, [rule.summary, entry.excuse]))
    if "scenario" in found:
        yield _indented(found["details"])
        again = "" if found["recurs"] else " The failure was seen once, and replays did not show it again."
        yield f"This is the [scenario](../../scoreboard/results/{standing.name}/{found['scenario']}).{again}"
    else:
        yield "The check did not see this failure."
    if entry.confirmed:
        yield f"[Confirmed without tailproof](../../{_script(standing, entry)}):"
        yield _indented([entry.confirmed])
    elif entry.is_unconfirmed:
        yield "**Unconfirmed**: no script has shown it without tailproof."


def _indented(lines: list[str]) -> str:
    return "\n".join("    " + line for line in lines)
