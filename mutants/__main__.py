"""Serves a named mutant on stdio: `tailproof check -- python -m tailproof.mutants NAME`."""

import os
import sys
import threading

from tailproof.hosts.references import host
from tailproof.mutants import PROFILES, mutants_of, named


def die_with_the_thread(error: threading.ExceptHookArgs) -> None:
    """As in the simulation, in Node and in Go, an error that nobody handles ends the process."""
    threading.__excepthook__(error)
    os._exit(1)


if __name__ == "__main__":
    try:
        chosen = named(sys.argv[1] if len(sys.argv) == 2 else "")
    except LookupError as error:
        names = "\n".join(f"  {each.name}" for profile in PROFILES for each in mutants_of(profile))
        sys.exit(f"{error}. The mutants are:\n{names}")
    adapter = host(chosen.profile, chosen.package())
    adapter.hello["name"] = f"mutant {chosen.name}"
    threading.excepthook = die_with_the_thread
    adapter.serve()
