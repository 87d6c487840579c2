"""What the outsider is made to do. The fixed scenarios, the sweep and the random search all draw on it.

An *intervention* is a few steps: a change, and what goes with it, such as a signal. With the user's own
stanza there is no change but a run of logrotate by that stanza, however it is timed.
"""

from dataclasses import replace

from tailproof.hazards.outside.stanzas import users_stanza
from tailproof.spec.history import Setting
from tailproof.spec.rules.rotating.declared import Declared
from tailproof.spec.scenario import Scenario
from tailproof.spec.steps.common import Fault, Heal
from tailproof.spec.steps.outside import (
    FinishChange,
    Logrotate,
    MoveLog,
    Phase,
    RemoveBackup,
    RemoveDir,
    RemoveLog,
    Reopen,
    Stanza,
    Tamper,
    TruncateLog,
)
from tailproof.spec.steps.rotating import Emit
from tailproof.spec.steps.step import Step

Intervention = tuple[Step, ...]

MEANWHILE = Emit(bytes=40, count=10, paced=True)  # logged while a change is paused or its signal is late

# What operators do. logrotate signals after a move, and not after a truncation.
SIMPLE: tuple[Intervention, ...] = (
    (TruncateLog(),),
    (MoveLog(create=True), Reopen()),
    (MoveLog(), Reopen()),
    (RemoveLog(),),
    (RemoveLog(), Reopen()),
    (RemoveBackup(),),
    (RemoveBackup(which="newest"),),
)

USUAL_STANZAS = (
    Stanza(rotate=2, create=True, compress=True, delaycompress=True, script="postrotate"),
    Stanza(rotate=2, compress=True, script="postrotate"),
    Stanza(rotate=2, copytruncate=True, compress=True),
)


def stanzas(setting: Setting) -> list[Stanza]:
    if own := users_stanza(setting.stanzas, setting.declares):
        return [own]
    if Declared.from_json(setting.declares).rotates_itself:  # logrotate's names could be those of its backups
        return [replace(stanza, olddir="../old") for stanza in USUAL_STANZAS]
    return list(USUAL_STANZAS)


def _runs(setting: Setting) -> list[Intervention]:
    return [(Logrotate(stanza=stanza.as_json()),) for stanza in stanzas(setting)]


def simple(setting: Setting) -> list[Intervention]:
    """Those that do not let the logger run before they are done."""
    return _runs(setting) if setting.stanzas else list(SIMPLE)


def midway(setting: Setting) -> list[Intervention]:
    """Those whose first step is tried before each of the logger's calls."""
    others = [(RemoveLog(), Reopen()), (RemoveBackup(),), (RemoveDir(), Reopen())]
    return _runs(setting) + ([] if setting.stanzas else others)


def paused(setting: Setting) -> list[Tamper]:
    """Each change that has several parts, paused before each of them."""
    runs: list[Tamper] = [
        Logrotate(stanza=stanza.as_json(), pause_before=phase)
        for stanza in stanzas(setting)
        for phase in _phases(stanza)
    ]
    return runs if setting.stanzas else [*runs, RemoveDir(pause_before="create")]


def _phases(stanza: Stanza) -> list[Phase]:
    replaces = stanza.renamecopy or (stanza.compress and not stanza.delaycompress)
    has: dict[Phase, object] = {
        "create": stanza.create,
        "truncate": stanza.copytruncate,
        "signal": stanza.script,
        "unlink": replaces and not (stanza.copy or stanza.copytruncate),
    }
    return [phase for phase, found in has.items() if found]


def signal_after(change: Tamper) -> Intervention:
    """logrotate sends its own signal. Whoever makes the directory again has to send one too."""
    return (Reopen(),) if isinstance(change, RemoveDir) else ()


def badly_timed(setting: Setting) -> list[Intervention]:
    """Records come in the middle of a change, or its signal comes late, twice, or when an open fails."""
    found: list[Intervention] = [
        (change, MEANWHILE, FinishChange(), *signal_after(change)) for change in paused(setting)
    ]
    for stanza in stanzas(setting):
        run = Logrotate(stanza=stanza.as_json())
        found += [(run,), (run, run)]
        if stanza.script and "reopen" in setting.features:
            found += [(replace(run, late=True), MEANWHILE, Reopen()), (run, Reopen())]
            found += [(run, MEANWHILE, Reopen())]
            if setting.sees_calls:
                found += [(replace(run, late=True), Fault(call="open", errno="EMFILE"), Reopen(), Heal())]
    if not setting.stanzas:
        found += [(RemoveDir(), Reopen()), (RemoveDir(pause_before="create"), Reopen(), MEANWHILE)]
        found += [(Reopen(),)] * ("reopen" in setting.features)
    return found


def with_users_stanza(setting: Setting, scenario: Scenario) -> Scenario | None:
    """The written scenario as this check is to play it. None if it has a change that the check rules out."""
    if not (stanza := users_stanza(setting.stanzas, setting.declares)):
        return scenario
    steps = []
    for step in scenario.typed_steps():
        if isinstance(step, Logrotate):
            steps.append(replace(step, stanza=stanza.as_json()).as_json())
        elif isinstance(step, Tamper):
            return None
        elif stanza.script or not isinstance(step, Reopen):
            steps.append(step.as_json())
    return scenario.with_steps(steps)
