"""The project's own implementation of each profile, behind the adapter protocol."""

from importlib import import_module

from tailproof.engine.hosting import Host

# The profiles that have a reference. `rotating` has only an example.
REFERENCES = ("sink", "mirror", "daemon")


def home(profile: str) -> str:
    """The package that holds the profile's implementation."""
    return "tailproof.loggers" if profile == "rotating" else "tailproof.reference"


def host(profile: str, package: str | None = None) -> Host:
    """A host for the implementation in its home, or in a patched copy of that package."""
    package = package or home(profile)
    if profile == "rotating":
        example = import_module(f"{package}.example")
        return Host(example.Logger, "example logger", profile, declares=example.DECLARES)
    factory = getattr(import_module(f"{package}.{profile}"), profile.capitalize())
    if profile == "daemon":
        from tailproof.engine.daemon_host import DaemonHost

        return DaemonHost(factory, "reference daemon", profile, ["ledger", "limits", "control", "flags"])
    return Host(factory, f"reference {profile}", profile, ["ledger"])
