"""Faulty daemons: the reference with one small deviation each."""

from tailproof.mutants import Mutant
from tailproof.mutants.daemon_constants import MUTANTS as CONSTANT_MUTANTS
from tailproof.mutants.daemon_corners import MUTANTS as CORNER_MUTANTS
from tailproof.mutants.daemon_export import MUTANTS as EXPORT_MUTANTS
from tailproof.mutants.daemon_spans import MUTANTS as SPAN_MUTANTS
from tailproof.mutants.daemon_storage import MUTANTS as STORAGE_MUTANTS

MUTANTS: list[Mutant] = [*SPAN_MUTANTS, *STORAGE_MUTANTS, *EXPORT_MUTANTS, *CONSTANT_MUTANTS, *CORNER_MUTANTS]
