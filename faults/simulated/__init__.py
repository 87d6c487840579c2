"""The simulated injector, which runs a reference writer inside the harness's own process.

The writer's `os` works on pyfakefs, its threads are greenlets and its clock is virtual, so a run is fast
and deterministic.
"""
