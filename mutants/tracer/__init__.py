"""The base of the mutants with sessions. It is hosted like the example logger, whose module name it has."""
