"""The rules of the hazard `outside`, as `spec/outside.md` states them.

Only `outside.recovers` has a checker of its own. The others are rules of the profile under new ids.
"""
