"""Targets, and the code that plays, sweeps and shrinks scenarios on them."""
