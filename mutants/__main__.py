"""Serves a named mutant on stdio: `tailproof check -- python -m tailproof.mutants NAME`.

With no name, or with `--list`, it lists the mutants, each with the rule that must catch it and its fault.
"""

import os
import signal
import sys
import threading

from tailproof.hosts.references import host
from tailproof.mutants import PROFILES, mutants_of, named


def die_with_the_thread(error: threading.ExceptHookArgs) -> None:
    """As in the simulation, in Node and in Go, an error that nobody handles ends the process."""
    threading.__excepthook__(error)
    os._exit(1)


def list_mutants() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    mutants = [each for profile in PROFILES for each in mutants_of(profile)]
    rule_width, name_width = max(len(each.rule) for each in mutants), max(len(each.name) for each in mutants)
    for each in sorted(mutants, key=lambda each: each.rule):
        print(f"{each.rule:{rule_width}}  {each.name:{name_width}}  {each.fault}")


def serve(name: str) -> None:
    try:
        chosen = named(name)
    except LookupError as error:
        sys.exit(f"{error}. `python -m tailproof.mutants --list` lists them.")
    adapter = host(chosen.profile, chosen.package())
    adapter.hello["name"] = f"mutant {chosen.name}"
    threading.excepthook = die_with_the_thread
    adapter.serve()


if __name__ == "__main__":
    if sys.argv[1:] in ([], ["--list"]):
        list_mutants()
    else:
        serve(" ".join(sys.argv[1:]))
