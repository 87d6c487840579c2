"""The project's own implementation of each profile, behind the adapter protocol."""

from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from tailproof.hosts.daemon import DaemonHost
from tailproof.hosts.host import Host


class Reference(NamedTuple):
    package: str  # a mutant is a patched copy of it
    module: str
    host: Callable[[ModuleType], Host]


_IMPLEMENTATIONS = {
    "sink": Reference(
        "tailproof.reference",
        "sink",
        lambda module: Host(
            module.Sink, "reference sink", "sink", ["ledger"], getattr(module.Sink, "declares", None)
        ),
    ),
    "mirror": Reference(
        "tailproof.reference",
        "mirror",
        lambda module: Host(module.Mirror, "reference mirror", "mirror", ["ledger"]),
    ),
    "daemon": Reference(
        "tailproof.reference",
        "daemon",
        lambda module: DaemonHost(
            module.Daemon, "reference daemon", "daemon", ["ledger", "limits", "control", "flags"]
        ),
    ),
    "rotating": Reference(
        "tailproof.loggers",
        "example",
        lambda module: Host(module.Logger, "example logger", "rotating", declares=module.DECLARES),
    ),
}

# The profiles that have a reference. `rotating` has only an example.
REFERENCES = ("sink", "mirror", "daemon")


def home(profile: str) -> str:
    """The package that holds the profile's implementation."""
    return _IMPLEMENTATIONS[profile].package


def host(profile: str, package: str | None = None) -> Host:
    """A host for the implementation in its home, or in a patched copy of that package."""
    reference = _IMPLEMENTATIONS[profile]
    return reference.host(import_module(f"{package or reference.package}.{reference.module}"))


def is_part_of(profile: str, package: str, module: str) -> bool:
    """Whether a module belongs to the implementation. The example shares its package with adapters."""
    return module.startswith(f"{package}." + ("" if profile in REFERENCES else "example"))
