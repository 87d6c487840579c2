"""The rules of `power.md`. `power.no-throw` is the common rules under another name."""

from tailproof.hazards.power.rules import moments
from tailproof.spec.lines import excerpt
from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.rotating.records import LogRecord, named

checkers = Checkers()


def _named(numbers: set[int]) -> str:
    records = [LogRecord(number, b"") for number in numbers if number >= 0]
    placed = ["lines that the file began with"] * (len(records) < len(numbers))
    return " and ".join(placed + [named(records)] * bool(records))


def _survival(loss: moments.Loss | None, expected: str) -> Check:
    if not loss:
        return HELD
    cause = f"{loss.too_early} came before the sync of {loss.unsynced}"
    return Check(
        False, expected, f"{_named(loss.numbers)} lost: {cause}, and the loss of power {loss.outcome}"
    )


@checkers.rule("power.keeps-data", moments.SafeRecordsSought)
def safe_records_survive(sought: moments.SafeRecordsSought) -> Checks:
    yield _survival(sought.loss, "records that were safe on disk to survive")


@checkers.rule("power.keeps-data", moments.SurvivorsSought)
def the_new_instance_spares_them(sought: moments.SurvivorsSought) -> Checks:
    seen = f"{_named(sought.destroyed)} destroyed by the new instance, which had no need of room"
    yield Check(not sought.destroyed, "records that survived to be kept", seen, unless=sought.plain_rule)


@checkers.rule("power.durable", moments.AcknowledgedRecordsSought)
def acknowledged_records_survive(sought: moments.AcknowledgedRecordsSought) -> Checks:
    yield _survival(sought.loss, f"records that {sought.request} acknowledged to survive")


@checkers.rule("power.durable", moments.WrittenLate)
def acknowledged_records_have_been_written(late: moments.WrittenLate) -> Checks:
    seen = f"{_named(late.numbers)} in no file until after the reply to {late.request}"
    yield Check(False, f"records to be safe on disk when {late.request} replies", seen)


@checkers.rule("power.own-lines", moments.WroteBehindDamage)
def nothing_is_glued_to_the_damage(wrote: moments.WroteBehindDamage) -> Checks:
    damage = "NULs" if wrote.damage.endswith(b"\0") else f"the fragment {excerpt(wrote.damage, 40)}"
    seen = f"{excerpt(wrote.glued, 40)} glued to {damage} in {wrote.name}"
    yield Check(not wrote.glued, "each new record on a line of its own", seen)


@checkers.rule("power.cap", moments.LogGrew)
def the_cap_holds(grew: moments.LogGrew) -> Checks:
    seen = f"{grew.size} bytes in {grew.name}"
    yield Check(grew.size <= grew.cap, f"at most {grew.cap} bytes", seen, unless=grew.plain_rule)


@checkers.rule("power.recovers", moments.NewRecordSought)
def recording_resumes(sought: moments.NewRecordSought) -> Checks:
    seen = f"record {sought.number} lost on a healthy disk"
    yield Check(sought.written, "recording to resume", seen, unless=sought.plain_rule)
