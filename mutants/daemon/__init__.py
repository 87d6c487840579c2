"""Faulty daemons: the reference with one small deviation each."""

from tailproof.mutants import Mutant
from tailproof.mutants.daemon.constants import MUTANTS as CONSTANT_MUTANTS
from tailproof.mutants.daemon.corners import MUTANTS as CORNER_MUTANTS
from tailproof.mutants.daemon.export import MUTANTS as EXPORT_MUTANTS
from tailproof.mutants.daemon.spans import MUTANTS as SPAN_MUTANTS
from tailproof.mutants.daemon.storage import MUTANTS as STORAGE_MUTANTS

MUTANTS: list[Mutant] = [*SPAN_MUTANTS, *STORAGE_MUTANTS, *EXPORT_MUTANTS, *CONSTANT_MUTANTS, *CORNER_MUTANTS]
