"""The JSON report. `spec/schemas/report.json` describes it."""

from tailproof.check import Result, RuleResult
from tailproof.engine.sweep import Coverage
from tailproof.report.headline import headline
from tailproof.report.inapplicable import why_inapplicable
from tailproof.report.outcome import Outcome, dismissed, replay_command
from tailproof.report.stanza import lost_by_the_stanza
from tailproof.report.sweeps import cut_short
from tailproof.report.untried import untried
from tailproof.report.wording import cure_of, finding_lines
from tailproof.spec.history import Json

FORMAT = 1


def as_json(outcome: Outcome) -> Json:
    verdict = "no-verdict" if outcome.no_verdict else "fail" if outcome.failed else "pass"
    return {
        "format": FORMAT,
        "verdict": verdict,
        "headline": str(headline(outcome)),
        **({"error": outcome.no_verdict} if outcome.no_verdict else {}),
        **({"refusedPaths": outcome.refused_paths} if outcome.refused_paths else {}),
        "runs": [_run(outcome, result) for result in outcome.results],
    }


def _run(outcome: Outcome, result: Result) -> Json:
    tally = result.tally
    return {
        "name": result.name,
        "profile": result.profile,
        "injector": result.injector,
        "seed": result.plan.seed,
        "seconds": round(result.seconds, 3),
        "complete": not (result.interrupted or result.error or result.lacks),
        "scenarios": tally.scenarios,
        "scenariosByPhase": dict(tally.played),
        "refused": tally.refused,
        "cutOff": tally.cut_off,
        "skipped": tally.skipped,
        "untried": untried([result]),
        "cutShort": cut_short([result]),
        **({"lacks": result.lacks} if result.lacks else {}),
        "faultsFired": tally.faults_fired,
        "mostRotations": tally.most_rotations,
        **({} if (lost := lost_by_the_stanza(result)) is None else {"stanzaLoses": lost}),
        "realKillsOnly": result.real_kills_only,
        "sweep": _sweep(tally.sweep),
        "sweeps": {units.point[1]: _sweep(coverage) for units, coverage in result.sweeps()},
        "hazards": {each: {"sweep": _sweep(tally.sweeps.get(each, Coverage()))} for each in result.hazards},
        "rules": [_rule(outcome, result, each) for each in outcome.rules(result)],
    }


def _sweep(sweep: Coverage) -> Json:
    return {
        "points": sweep.points,
        "pointsTried": sweep.points_tried,
        "pairs": sweep.pairs,
        "pairsTried": sweep.pairs_tried,
        "requiredWaiting": sweep.required_waiting,
        "finished": sweep.points > 0 and not sweep.waiting,
    }


def _rule(outcome: Outcome, result: Result, each: RuleResult) -> Json:
    rule: Json = {
        "id": each.rule.id,
        "level": each.rule.level,
        "verdict": each.verdict,
        "checks": each.checks,
    }
    if each.rule.id in outcome.stale:
        rule["stale"] = True
    if each.hidden_by:
        rule["hiddenBy"] = each.hidden_by
    if reason := why_inapplicable(result, each):
        rule["cannotApply"] = reason
    if failures := dismissed(result, each):
        rule["dismissed"] = {"seen": failures.seen, "replays": failures.replays}
    if finding := each.finding:
        rule |= {
            "message": finding.failure.message,
            "details": finding_lines(result, finding),
            "recurs": finding.recurs,
            "replays": {"failed": finding.replays[0], "tried": finding.replays[1]},
            "foundAfterSeconds": round(finding.seconds, 3),
            "foundBy": finding.phase,
        }
        if finding.path:
            rule |= {"scenario": finding.path, "replay": replay_command(result, finding)}
        if cure := cure_of(result, finding):
            rule["cure"] = cure
    return rule
