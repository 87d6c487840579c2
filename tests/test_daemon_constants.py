"""mutmut skips module constants, so each of the daemon's needs a named mutant that changes it."""

import ast
from pathlib import Path

from tailproof import reference
from tailproof.mutants import mutants_of

# No rule can see these from outside. properties/daemon/test_library.py checks their values.
UNSEEN = {
    "daemon.BAD_LIMIT",
    "daemon.OUTSIDE_SCHEMA",
    "daemon_schema.ANY_COUNT",
    "daemon_schema.NOT_A_LIST",
    "daemon.endpoint.BAD_ENDPOINT",
    "daemon.endpoint.BAD_TOKEN",
    "post.DEFAULT_PORTS",
}


def constants(module, source):
    """Each constant, with the expression that defines it."""
    found = set()
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign):
            (target,) = node.targets
            several = isinstance(target, ast.Tuple)
            pairs = zip(target.elts, node.value.elts, strict=True) if several else [(target, node.value)]
            found |= {(f"{module}.{name.id}", ast.dump(value)) for name, value in pairs if name.id.isupper()}
    return found


def test_every_constant_has_a_named_mutant():
    folder = Path(reference.__file__).parent
    paths = {f"daemon.{path.stem}".removesuffix(".__init__"): path for path in folder.glob("daemon/*.py")}
    paths |= {module: folder / f"{module}.py" for module in ("daemon_schema", "post")}
    sources = {module: path.read_text("utf-8") for module, path in paths.items()}
    untouched = set().union(*(constants(*each) for each in sources.items()))
    for patch in (patch for mutant in mutants_of("daemon") for patch in mutant.patches):
        if not (source := sources.get(patch.module)):  # a module that the references share
            continue
        untouched -= constants(patch.module, source) - constants(
            patch.module, source.replace(patch.old, patch.new)
        )
    assert {name for name, _ in untouched} == UNSEEN
