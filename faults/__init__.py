"""The fault injectors, which make a program's file calls fail, and an OTLP collector that answers badly.

The program under test is the *target*, and tailproof's own process is the *harness*. `gate` decides what
happens to each file call, and `disk` keeps a snapshot of the files. Three injectors feed them: `seccomp`
traces a real program, `portable` sets real obstacles where tracing is impossible, and `simulated` runs a
reference writer inside the harness.
"""
