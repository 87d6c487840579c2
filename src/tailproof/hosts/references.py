"""The project's own implementation of each profile, behind the adapter protocol."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple

from tailproof.hosts.daemon import DaemonHost
from tailproof.hosts.handler import handler_host
from tailproof.hosts.host import CONCURRENT, Host


class Reference(NamedTuple):
    package: str  # a mutant is a patched copy of it
    module: str
    host: Callable[[ModuleType], Host]


_IMPLEMENTATIONS = {
    "sink": Reference(
        "tailproof.reference",
        "sink",
        lambda module: Host(
            module.Sink,
            "reference sink",
            "sink",
            ["ledger", CONCURRENT],
            getattr(module.Sink, "declares", None),
        ),
    ),
    "mirror": Reference(
        "tailproof.reference",
        "mirror",
        lambda module: Host(module.Mirror, "reference mirror", "mirror", ["ledger", CONCURRENT]),
    ),
    "daemon": Reference(
        "tailproof.reference",
        "daemon",
        lambda module: DaemonHost(
            module.Daemon, "reference daemon", "daemon", ["ledger", "limits", "control", "flags"]
        ),
    ),
    "exporter": Reference(
        "tailproof.reference",
        "exporter",
        lambda module: Host(module.Exporter, "reference exporter", "exporter", (), module.Exporter.declares),
    ),
    "rotating": Reference(
        "tailproof.reference", "handlers", lambda module: handler_host(module.RotatingFileHandler)
    ),
}

# A second `rotating` logger, small enough that a patch of a line or two gives it any one fault.
EXAMPLE = Reference(
    "tailproof.loggers",
    "example",
    lambda module: Host(module.Logger, "example logger", "rotating", [CONCURRENT], module.DECLARES),
)

# The profiles whose references a `check` without a command goes through.
REFERENCES = ("sink", "mirror", "daemon", "exporter")


def home(profile: str) -> str:
    """The package that holds the profile's implementation."""
    return _IMPLEMENTATIONS[profile].package


def host(profile: str, package: str | None = None) -> Host:
    """A host for the reference, or for what `package` holds: the example, or a patched copy of either."""
    reference = EXAMPLE if package and _holds_the_example(package) else _IMPLEMENTATIONS[profile]
    return reference.host(import_module(f"{package or reference.package}.{reference.module}"))


def module_prefix(package: str) -> str:
    """How the names of the implementation's modules start. The example shares its package with adapters."""
    return f"{package}." + (EXAMPLE.module if _holds_the_example(package) else "")


@cache
def _holds_the_example(package: str) -> bool:
    return find_spec(f"{package}.{EXAMPLE.module}") is not None
