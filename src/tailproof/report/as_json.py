"""The JSON report. `spec/schemas/report.json` describes it."""

from tailproof.check import Result, RuleResult
from tailproof.spec.history import Json

FORMAT = 1


def as_json(results: list[Result], known: frozenset[str] = frozenset()) -> Json:
    return {"format": FORMAT, "runs": [_run(result, known) for result in results]}


def _run(result: Result, known: frozenset[str]) -> Json:
    tally, sweep = result.tally, result.tally.sweep
    return {
        "name": result.name,
        "profile": result.profile,
        "injector": result.injector,
        "seed": result.plan.seed,
        "seconds": round(result.seconds, 3),
        "complete": not (result.interrupted or result.error),
        "scenarios": tally.scenarios,
        "faultsFired": tally.faults_fired,
        "sweep": {
            "points": sweep.points,
            "pointsTried": sweep.points_tried,
            "pairs": sweep.pairs,
            "pairsTried": sweep.pairs_tried,
            "finished": sweep.points > 0 and not sweep.waiting,
        },
        "rules": [_rule(each) for each in result.rules(known)],
    }


def _rule(result: RuleResult) -> Json:
    rule: Json = {
        "id": result.rule.id,
        "level": result.rule.level,
        "verdict": result.verdict,
        "checks": result.checks,
    }
    if finding := result.finding:
        rule |= {"message": finding.failure.message, "scenario": finding.path}
        rule |= {"recurs": finding.recurs, "foundAfterSeconds": round(finding.seconds, 3)}
    return rule
