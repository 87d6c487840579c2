"""What may import what."""

import ast
import graphlib
import re
import sys

import pytest
from support import ROOT

from tailproof import hazards
from tailproof.spec.book import HAZARDS, PROFILES

# Each may use those that it lists, and whatever they may use.
USES = {
    "spec": [],
    "reference": [],
    "faults": ["spec"],
    "hosts": ["spec", "reference"],
    "loggers": ["hosts", "faults"],
    "engine": ["faults"],
    "drivers": ["engine", "loggers"],
    "mutants": ["hosts"],
    "audit": ["spec"],
    "properties": ["engine"],
    "profiles": ["properties", "audit"],
    "hazards": ["properties"],
    "variants": ["profiles", "hazards"],
    "check": ["variants", "drivers"],
    "report": ["check"],
    "cli": ["report"],
}
# Each is imported only when it is called for.
EXCEPTIONS = {
    ("hosts/references.py", "loggers"),  # the example logger, which the rotating mutants patch
}


def allowed(layer):
    return {layer}.union(*map(allowed, USES[layer]))


def sources(layer):
    package = ROOT / "src/tailproof"
    for path in sorted([*(package / layer).rglob("*.py"), *package.glob(f"{layer}.py")]):
        if not path.name.startswith(("test_", "conftest")):
            yield str(path.relative_to(package)), ast.parse(path.read_bytes())


def strings(tree):
    """Apart from docstrings."""
    prose = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and node not in prose)
    return [node.value for node in constants if isinstance(node.value, str)]


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_every_folder_of_code_has_its_place():
    folders = {path.parent.name for path in (ROOT / "src/tailproof").glob("*/__init__.py")}
    assert folders == set(USES) - {"variants"}  # which is one module


@pytest.mark.parametrize("layer", USES)
def test_a_layer_names_only_those_below_it_in_imports_and_in_strings(layer):
    used = {
        (name, match[1])
        for name, tree in sources(layer)
        for text in [*imports(tree), *strings(tree)]
        if (match := re.match(r"tailproof\.(\w+)", text)) and match[1] in USES
    }
    assert {(name, other) for name, other in used if other not in allowed(layer)} <= EXCEPTIONS


@pytest.mark.parametrize("layer", ["engine", "check"])
def test_the_engine_and_the_check_name_no_profile_and_no_hazard(layer):
    for name, tree in sources(layer):
        words = {*strings(tree), *(part for module in imports(tree) for part in module.split("."))}
        assert not words & {*PROFILES, *HAZARDS}, name


@pytest.mark.parametrize("layer", ["engine", "drivers", "hazards", "check"])
def test_the_modules_of_a_layer_import_each_other_in_no_circle(layer):
    trees = {"tailproof." + name.removesuffix(".py").replace("/", "."): tree for name, tree in sources(layer)}
    graph = {
        module: {other for name in imports(tree) for other in (name, name.rpartition(".")[0])} & trees.keys()
        for module, tree in trees.items()
    }
    assert sum(map(len, graph.values())) > 0
    graphlib.TopologicalSorter(graph).prepare()  # raises on a circle


def test_the_hazards_in_code_are_those_of_the_rule_book():
    assert {name: tuple(hazard.observers) for name, hazard in hazards.HAZARDS.items()} == HAZARDS


def test_the_references_need_only_the_standard_library():
    used = {module.split(".")[0] for _, tree in sources("reference") for module in imports(tree)}
    assert used <= sys.stdlib_module_names


def test_every_path_on_the_page_on_architecture_exists():
    paths = re.findall(r"`([\w./]+/[\w.]*)`", (ROOT / "docs/architecture.md").read_text())
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []
