"""The gate on mutmut's results: `python -m tailproof.mutants.gate`, after `mutmut run`.

mutmut itself exits 0 whatever survives. This fails on a survivor or an untested mutant that
`equivalents/*.toml` does not explain, on an entry there that explains none, and on a false score.

An entry names a mutant by its function and by the statement before and after, as this module prints
them, so it stays valid when other code changes.
"""

import ast
import difflib
import json
import sys
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

RESULTS = Path(".mutmut/src/tailproof/reference")
LEAST_SCORE = 0.95

TIMED_OUT = {24, -24, 36, 152, 255}  # the ways in which mutmut records it
KILLED = {1, *TIMED_OUT}  # 1 is pytest's exit status for a failed test
SURVIVED = 0


@dataclass(frozen=True, order=True)
class Change:
    function: str
    old: str
    new: str

    def as_toml(self) -> str:
        fields = "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in vars(self).items()
        )
        return f'[[equivalent]]\n{fields}reason = ""\n'


# If this survives, the tests are not running the mutants. If the equivalents die, they fail for all code.
CANARY = Change("sink_plan.fits", "return size + line <= cap", "return size + line < cap")


def read_results(folder: Path = RESULTS) -> list[tuple[Change, int | None, str]]:
    """Each mutant, the exit status of its tests, and mutmut's name for it."""
    results = []
    for meta in sorted(folder.rglob("*.py.meta")):
        module = ".".join(meta.relative_to(folder).parts).removesuffix(".py.meta").removesuffix(".__init__")
        functions = _functions_in(meta.with_suffix(""))
        for key, status in json.loads(meta.read_bytes())["exit_code_by_key"].items():
            results.append((_change_of(module, key.rpartition(".")[2], functions), status, key))
    return results


def is_listed(key: str, folder: Path) -> bool:
    """Whether the mutant that mutmut calls `key` is among the equivalents."""
    module, _, name = key.removeprefix("tailproof.reference.").rpartition(".")
    listed = {change for change, _ in read_equivalents() if change.function == _function_of(module, name)}
    path = folder / module.replace(".", "/")
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    return bool(listed) and _change_of(module, name, _functions_in(source)) in listed


def _functions_in(source: Path) -> dict[str, ast.FunctionDef]:
    nodes = ast.walk(ast.parse(source.read_bytes()))
    return {node.name: node for node in nodes if isinstance(node, ast.FunctionDef)}


def _function_of(module: str, name: str) -> str:
    stem = name.rpartition("__mutmut_")[0]
    function = stem.removeprefix("xǁ").replace("ǁ", ".") if "ǁ" in stem else stem.removeprefix("x_")
    return f"{module}.{function}"


def _change_of(module: str, name: str, functions: dict[str, ast.FunctionDef]) -> Change:
    original = functions[name.rpartition("__mutmut_")[0] + "__mutmut_orig"]
    return Change(_function_of(module, name), *_difference(original, functions[name]))


def _difference(original: ast.FunctionDef, mutated: ast.FunctionDef) -> tuple[str, str]:
    before, after = (
        [line.strip() for line in ast.unparse(node).replace(node.name, "_").splitlines()]
        for node in (original, mutated)
    )
    edits = [
        edit for edit in difflib.SequenceMatcher(None, before, after).get_opcodes() if edit[0] != "equal"
    ]
    old = [line for _, start, end, _, _ in edits for line in before[start:end]]
    new = [line for _, _, _, start, end in edits for line in after[start:end]]
    return "; ".join(old), "; ".join(new)


def read_equivalents() -> list[tuple[Change, str]]:
    """Each accepted equivalent and its reason. Twins within one function are listed once each."""
    return [
        (Change(entry["function"], entry["old"], entry["new"]), entry["reason"])
        for path in sorted(Path(__file__).with_name("equivalents").glob("*.toml"))
        for entry in tomllib.loads(path.read_text(encoding="utf-8")).get("equivalent", [])
    ]


def problems(
    results: list[tuple[Change, int | None, str]], equivalents: list[tuple[Change, str]]
) -> list[str]:
    if not results:
        return ["there are no results: run `mutmut run` at the project's root first"]
    found = [
        f"an equivalent has no reason:\n{change.as_toml()}" for change, reason in equivalents if not reason
    ]
    unclaimed = Counter(change for change, _ in equivalents)
    for change, status, key in results:
        if status == SURVIVED and unclaimed[change]:
            unclaimed[change] -= 1
        elif status not in KILLED:
            fate = "survived" if status == SURVIVED else f"was not tested (status {status})"
            found.append(f"{key} {fate}. Kill it, or if it is truly equivalent, list it:\n{change.as_toml()}")
    found += [f"a listed equivalent was killed, or is gone:\n{change.as_toml()}" for change in +unclaimed]
    if not any(status == SURVIVED for _, status, _ in results):
        found.append("no known equivalent survived, so the tests may fail whatever the code")
    if not any(change == CANARY and status in KILLED for change, status, _ in results):
        found.append(f"the canary did not die: {CANARY}")
    if (score := sum(status in KILLED for _, status, _ in results) / len(results)) < LEAST_SCORE:
        found.append(f"{score:.1%} were killed, fewer than {LEAST_SCORE:.0%}")
    return found


def killed_equivalents(
    results: list[tuple[Change, int | None, str]], equivalents: list[tuple[Change, str]]
) -> list[str]:
    """mutmut's names of the listed equivalents that did not survive."""
    survivors = Counter(change for change, status, _ in results if status == SURVIVED)
    missing = Counter(change for change, _ in equivalents) - survivors
    return [key for change, status, key in results if change in missing and status in KILLED]


def scores_by_module(results: list[tuple[Change, int | None, str]]) -> list[str]:
    modules: dict[str, list[bool]] = {}
    for change, status, _ in results:
        modules.setdefault(change.function.partition(".")[0], []).append(status in KILLED)
    return [
        f"{module:20} {sum(killed):5} of {len(killed):5} killed {sum(killed) / len(killed):7.1%}"
        for module, killed in sorted(modules.items())
    ]


def main() -> None:
    """Module names as arguments, such as `mirror`, limit the gate to functions that start with them.

    `--killed-equivalents` only prints their names, for `mutmut run` to try them again.
    """
    if sys.argv[1:] == ["--killed-equivalents"]:
        print(*killed_equivalents(read_results(), read_equivalents()))
        return
    only = tuple(sys.argv[1:]) or ("",)
    results = [result for result in read_results() if result[0].function.startswith(only)]
    found = problems(results, [entry for entry in read_equivalents() if entry[0].function.startswith(only)])
    print(*found, *scores_by_module(results), sep="\n")
    killed, timed_out = (sum(status in kind for _, status, _ in results) for kind in (KILLED, TIMED_OUT))
    print(f"{killed} of {len(results)} mutants killed, {timed_out} of them by running out of time")
    sys.exit(1 if found else 0)


if __name__ == "__main__":
    main()
