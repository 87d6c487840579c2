"""The rules of the hazard `memory`, as `spec/memory.md` states them.

`growth` says what it is for memory to follow the input. `observer` follows a flood, and has the checker.
"""
