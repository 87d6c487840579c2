"""What a check left untried. Each kind of thing is one function in `_KINDS`."""

from collections.abc import Callable, Iterator, Sequence

from tailproof.check import Result, Tally
from tailproof.check.hazards import why_unsuited
from tailproof.hazards import HAZARDS
from tailproof.report.sweeps import unswept
from tailproof.report.text import counted, in_a_row
from tailproof.spec.book import rules_of

Results = Sequence[Result]


def untried(results: Results) -> list[str]:
    return [phrase for kind in _KINDS for phrase in kind(results)] if results else []


def _total(results: Results) -> Tally:
    return sum((result.tally for result in results), Tally())


def _rules(results: Results) -> Iterator[str]:
    left_out = {
        rule.id
        for each in results
        for rule in rules_of(each.profile, each.hazards)
        if not each.plan.selects(rule.id)
    }
    if left_out:
        yield f"{counted(len(left_out), 'rule')} that --rule leaves out"


def _scenarios(results: Results) -> Iterator[str]:
    total = _total(results)
    if total.skipped:
        yield counted(total.skipped, "fixed scenario")
    if total.refused:
        yield f"{counted(total.refused, 'scenario')} with a refused config"
    if total.cut_off:
        yield f"the end of {counted(total.cut_off, 'scenario')} that a hang, a failure or a limit stopped"


def _sweep(results: Results) -> Iterator[str]:
    if any(result.injector == "portable" for result in results):
        yield "the sweep of file calls (the portable injector sees none)"
    elif not _total(results).sweep.points:
        yield "the fault sweep"
    yield from unswept(results)


def _random_search(results: Results) -> Iterator[str]:
    if not all(result.tally.played["random"] for result in results):
        yield "the random search"


def _shards(results: Results) -> Iterator[str]:
    if others := results[0].plan.shard[1] - 1:
        yield counted(others, "other shard")


def _hazards(results: Results) -> Iterator[str]:
    left = []
    for name, hazard in HAZARDS.items():
        without = [each for each in results if each.profile in hazard.observers and name not in each.hazards]
        asked = (each.hello for each in without if each.hello and each.plan.asks_for(name))
        if why := next(filter(None, (why_unsuited(hazard, hello) for hello in asked)), None):
            yield f"the hazard {name}, which {why}"
        elif without:
            left.append(name)
    if left:
        yield f"the {'hazards' if len(left) > 1 else 'hazard'} {in_a_row(left)} (see --with)"


_KINDS: tuple[Callable[[Results], Iterator[str]], ...] = (
    _rules,
    _scenarios,
    _sweep,
    _random_search,
    _shards,
    _hazards,
)
