"""The seccomp injector: fails, shortens, holds and kills the file calls of an unmodified program.

`launcher` puts a filter on the program that hands each file call to the harness. `supervisor`
receives it, `decoding` says what it is, and `attempts` carries it out when the gate allows.
"""
