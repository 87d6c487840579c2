"""What a check with `--logrotate` says about the stanza: how many records one rotation can lose, and why."""

from tailproof.check import Result
from tailproof.hazards.outside.interventions import MEANWHILE
from tailproof.hazards.outside.rules.observer import LOST_IN_ONE_ROTATION
from tailproof.hazards.outside.stanzas import users_stanza
from tailproof.report.text import counted
from tailproof.spec.steps.outside import Stanza


def lost_by_the_stanza(result: Result) -> int | None:
    """None if the check had no stanza, or never played it."""
    return result.tally.peaks.get(LOST_IN_ONE_ROTATION) if result.subject.stanzas else None


def what_the_stanza_loses(result: Result) -> str | None:
    if (lost := lost_by_the_stanza(result)) is None:
        return None
    assert result.hello
    stanza = users_stanza(result.subject.stanzas, result.hello.declares)
    assert stanza
    if lost:
        text = f"The stanza can lose {counted(lost, 'record')} in one rotation, when {MEANWHILE.count}"
        text += f" are logged meanwhile{_cause(stanza)}."
    else:
        text = "The stanza lost no record in any one rotation."
    if stanza.script and "reopen" not in result.hello.features:
        text += f" Nothing stood in for its {stanza.script} script, as the logger was given no way to reopen."
    return text


def _cause(stanza: Stanza) -> str:
    if stanza.copytruncate:
        return ": those written between the copy and the truncation. Use `create` and a reopen instead"
    if stanza.renamecopy:
        return ": those written to the old file after its copy. Leave out `renamecopy`"
    if not stanza.rotate:
        return ": those written to the old file after its removal. Keep it, with `rotate 1`"
    if stanza.compress and not stanza.delaycompress:
        return ": those written to the old file after it was compressed. Add `delaycompress`"
    return ""
