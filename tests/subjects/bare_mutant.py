"""Serves a named mutant that lists no features, so that its real limits have to be reached."""

import sys

from tailproof.hosts.references import host
from tailproof.mutants import named

mutant = named(sys.argv[1])
server = host(mutant.profile, mutant.package())
server.hello["features"] = []
server.serve()
