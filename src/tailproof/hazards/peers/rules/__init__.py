"""The rules of the hazard `peers`, as `peers.md` states them.

`observer` follows the writers. `rotating` and `sink` each follow the files of their profile, and have
its checkers.
"""
