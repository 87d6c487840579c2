"""Judges files from production, without running anything.

A file does not tell what was handed in, which calls failed or when the writer restarted. So a rule
fails here only if no conforming writer, under any faults, would have left these files. What is
suspicious but possible becomes a note. Damage is what harms a reader of the log, whoever is to blame.
"""
