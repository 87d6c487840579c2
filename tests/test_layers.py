"""What may import what."""

import ast
import sys

import pytest
from support import ROOT

ALLOWED = {
    "spec": {"spec"},
    "faults": {"spec", "faults"},
    "src/tailproof/engine": {"spec", "faults", "reference", "hosts", "engine"},
    "properties": {"spec", "faults", "reference", "hosts", "engine", "properties", "profiles"},
    "mutants": {"spec", "faults", "reference", "hosts", "engine", "mutants"},
}


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_layer_imports_only_those_below_it(folder):
    assert {name.split(".")[1] for name in imports(folder) if name.startswith("tailproof.")} <= ALLOWED[
        folder
    ]


def test_the_references_need_only_the_standard_library():
    assert {name.split(".")[0] for name in imports("reference")} <= sys.stdlib_module_names
