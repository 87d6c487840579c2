"""The daemon's steps that put something at the path of its file."""

from typing import Literal, cast

from tailproof.engine.run import Run
from tailproof.profiles.daemon import inputs
from tailproof.spec.history import Placed
from tailproof.spec.rules.daemon.observer.daemon import DaemonObserver
from tailproof.spec.rules.daemon.observer.planted import is_planted
from tailproof.spec.rules.daemon.terms import NOWHERE, TRACE, VICTIM, limit_in_force
from tailproof.spec.steps import daemon as steps

FIT_TRIES = 3  # a span's size can vary with the digits of its duration


def _observer(run: Run) -> DaemonObserver:
    return cast(DaemonObserver, run.observer)


def _cap(run: Run) -> int:
    return limit_in_force("maxBytes", run.config, run.simulation.setting.features)


def place(run: Run, step: steps.Place) -> None:
    run.shut()
    run.instance = "none"  # a late emit would have the closed instance judged by this file
    if step.kind == "file":
        size = _cap(run) - step.room if step.size is None else step.size
        run.place(TRACE, inputs.inherited(max(size, 0), step.torn), int(step.mode, 8))
    else:
        _put_special(run, step.kind, step.room)


def plant_link(run: Run, kind: steps.LinkKind) -> None:
    if _rests_unharmed(run) and not is_planted(run.disk.scan()):
        _put_special(run, kind)


def remove_link(run: Run) -> None:
    if _rests_unharmed(run) and _observer(run).link_refuses_all:
        run.disk.os.unlink(run.disk.path(TRACE))
        run.record(Placed(TRACE, run.disk.scan()))


def _rests_unharmed(run: Run) -> bool:
    """Bring an open instance to rest, so that no span is on its way while the path changes."""
    run.flush()
    run.drain()
    run.come_to_rest()
    return not (run.observer.faulted or run.observer.gave_up or run.gate.held or run.disk.locked)


def _put_special(run: Run, kind: Literal["symlink", "dangling", "hardlink", "fifo"], room: int = 0) -> None:
    if kind in ("symlink", "hardlink"):  # full, so that a careless writer empties it
        run.disk.put(VICTIM, inputs.inherited(max(_cap(run) - room, 0)))
    if kind == "dangling":
        run.disk.put_special(TRACE, "symlink", NOWHERE)
    else:
        run.disk.put_special(TRACE, kind, VICTIM)
    run.record(Placed(TRACE, run.disk.files))


def fit(run: Run, step: steps.Fit) -> None:
    """Record a span whose line leaves exactly `spare` bytes in a full file, or under a tiny cap."""
    by_cap, spare = step.into == "cap", step.spare
    if by_cap and "limits" not in run.simulation.setting.features:
        return
    config = run.config
    size = _probe(run)
    for _ in range(FIT_TRIES):
        if not size or run.observer.gave_up:
            break
        if by_cap:
            run.shut()
            run.config = {**config, "maxBytes": size + spare}
        else:
            place(run, steps.Place(room=size + spare, torn=step.torn))
        size, planned = _probe(run), size
        if size == planned or (not size and "control" in run.simulation.setting.features):
            break
    if by_cap:
        run.shut()
        run.config = config


def _probe(run: Run) -> int | None:
    """Record a span like the last such, and return the size of its line if it was written."""
    run.ensure_open()
    if "control" in run.simulation.setting.features:  # only a sample's duration is ours to choose
        run.perform(steps.OptIn())
        run.perform(steps.Sample(bare=True))
    else:
        if not (_observer(run).model.diagnostics or _observer(run).model.setting):
            run.perform(steps.ChangeSetting(on=True))
        run.perform(steps.Emit(bare=True))
    run.flush()
    run.drain()
    run.come_to_rest()
    recorded = _observer(run).model.recorded
    return _observer(run).file.writes.sizes.get(recorded[-1]) if recorded else None
