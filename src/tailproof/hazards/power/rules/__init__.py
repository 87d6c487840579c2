"""The rules of the hazard `power`, as `power.md` states them.

storage     what has reached the disk, and the states that a loss of power can leave
formats     where each profile keeps its records
promises    the records that every such state must have
unended     the unended lines that a state has
observer    keeps these up to date from a history, and tells of `moments`
profiles    what each profile adds to the observer
checkers    the rules
"""
