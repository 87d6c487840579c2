"""The first scenarios of a check. They show whether the writer can be checked at all, and at what pace."""

from tailproof.check.patience import Patience
from tailproof.engine.run import Run
from tailproof.engine.simulation import Simulation
from tailproof.faults.gate import Recorder
from tailproof.profiles import PROFILES
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Died, Record, Reply
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Flush
from tailproof.spec.steps.step import describe_fields
from tailproof.variants import fixtures


def open_and_close(simulation: Simulation, patience: Patience) -> Run:
    """Open and close an instance with the profile's plain config. Raises NoVerdict if that fails."""
    profile = simulation.hello.profile
    run_class = PROFILES[profile].run
    config = run_class.fit_config(simulation, run_class.plain_config)

    def require_an_instance(record: Record) -> None:
        """An adapter that cannot open and close one plain instance is broken, whatever it adapts."""
        if isinstance(record, Died):
            raise NoVerdict(
                f"the adapter did not live to open and close an instance, with no fault: {record.how}"
            )
        if isinstance(record, Reply) and record.op == "open" and "threw" in record.body:
            why = record.body["threw"]
            raise NoVerdict(f"the adapter failed to open {config} on a healthy disk: {why!s:.500}")

    run = _measure(simulation, Scenario(profile, config, [Flush().as_json()]), patience, require_an_instance)
    if run.refused:
        raise NoVerdict(
            f"the writer refuses the plain config {describe_fields(config)}, which most scenarios need"
        )
    return run


def measure_pace(simulation: Simulation, patience: Patience) -> Run:
    """Learn how long replies take, from the first base of the sweep: a few writes with no fault."""
    profile = simulation.hello.profile
    return _measure(
        simulation, PROFILES[profile].run.fit(simulation, fixtures(profile, "sweep")[0]), patience
    )


def _measure(
    simulation: Simulation, scenario: Scenario, patience: Patience, listener: Recorder | None = None
) -> Run:
    profile = PROFILES[scenario.profile].declared_as(simulation.hello.declares)
    run = profile.run(simulation, scenario.config, patience=patience.generous, listener=listener)
    with run:
        for step in scenario.typed_steps():
            run.play(step)
            if run.cut_off:  # each further step would wait as long
                return run
        run.finish()
    patience.learn_from(run)
    return run
