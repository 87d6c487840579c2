"""Named faulty implementations, each a small patch of a reference, and the gate on mutmut's results.

`python -m tailproof.mutants NAME` serves one of them behind the adapter protocol.
"""

import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from types import CodeType

from tailproof.hosts.references import EXAMPLE, home

PROFILES = ("sink", "mirror", "daemon", "rotating", "exporter")
# Each has mutants of any profile.
HAZARD_MODULES = ("peers", "threads", "handler", "outside", "power", "memory", "timed")


@dataclass(frozen=True)
class Patch:
    module: str  # of `reference/`, or the example logger
    old: str  # must occur exactly once
    new: str


@dataclass(frozen=True)
class Mutant:
    """`name` starts with the profile and a hyphen. `rule` is the one that must catch it."""

    name: str
    rule: str
    fault: str  # in a sentence
    patches: tuple[Patch, ...]
    also_needs: tuple[str, ...] = ()  # hazards, beside that of its rule
    base: str | None = None  # the package that it patches, if that has an example logger of its own

    @property
    def profile(self) -> str:
        return self.name.partition("-")[0]

    @property
    def original(self) -> str:
        """The package that it patches."""
        patches_the_example = any(patch.module == EXAMPLE.module for patch in self.patches)
        return self.base or (EXAMPLE.package if patches_the_example else home(self.profile))

    def package(self) -> str:
        """The name under which the patched copy of the implementation's package can be imported."""
        name = "tailproof_mutant_" + self.name.replace("-", "_")
        if name not in sys.modules:
            sys.meta_path.insert(0, _Finder(name, self))
            import_module(name)
        return name


def mutant(name: str, rule: str, fault: str, *patches: Patch) -> Mutant:
    return Mutant(name, rule, fault, patches)


def mutants_of(profile: str) -> list[Mutant]:
    modules = [import_module(f"{__name__}.{name}") for name in (profile, *HAZARD_MODULES)]
    return [each for module in modules for each in module.MUTANTS if each.profile == profile]


def named(name: str) -> Mutant:
    profile = name.partition("-")[0]
    for candidate in mutants_of(profile) if profile in PROFILES else []:
        if candidate.name == name:
            return candidate
    raise LookupError(f"there is no mutant named {name!r}")


class _Loader(SourceFileLoader):
    patches: list[Patch]

    def get_code(self, fullname: str) -> CodeType | None:
        if not self.patches:
            return super().get_code(fullname)
        source = Path(self.path).read_text(encoding="utf-8")
        for patch in self.patches:
            if source.count(patch.old) != 1:
                raise ImportError(
                    f"{fullname}: {patch.old!r} occurs {source.count(patch.old)} times, not once"
                )
            source = source.replace(patch.old, patch.new)
        return compile(source, self.path, "exec")  # never cached, as the cache is the original's


class _Finder:
    """For `sys.meta_path`. Importing the abstract class of those would slow each start of an adapter."""

    def __init__(self, package: str, mutant: Mutant) -> None:
        self._package, self._mutant = package, mutant

    def find_spec(self, fullname: str, *_: object, **__: object) -> ModuleSpec | None:
        package, _dot, module = fullname.partition(".")
        original = package == self._package and find_spec(self._mutant.original + _dot + module)
        if not original or not original.origin:
            return None
        loader = _Loader(fullname, original.origin)
        loader.patches = [patch for patch in self._mutant.patches if patch.module == module]
        locations = original.submodule_search_locations
        return spec_from_file_location(
            fullname, original.origin, loader=loader, submodule_search_locations=locations
        )
