"""The rules about which files there are, and how large."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.sink.moments import DefaultProbed, Listed, MadeOutside, Resized, UnsafeEmitEnded

checkers = Checkers()


@checkers.rule("sink.cap", Resized)
def no_call_takes_a_file_over_the_cap(resized: Resized) -> Checks:
    if resized.new <= max(resized.cap, resized.old):
        yield HELD
    else:
        seen = f"{resized.new} bytes in {resized.name}, up from {resized.old}, after {resized.cause}"
        yield Check(False, f"at most {resized.cap} bytes", seen)


@checkers.rule("common.defaults", DefaultProbed)
def the_default_cap_applies_to_the_byte(probed: DefaultProbed) -> Checks:
    before, after, size = probed.before.size, probed.after.size, probed.exchange.size
    fits = before + size <= probed.cap
    yield Check(
        after == before + size if fits else after <= max(probed.cap, before),
        f"a cap of {probed.cap} bytes, and so " + ("an append" if fits else "no append"),
        f"a file of {after} bytes, where it had {before} before the {size}-byte event",
    )


@checkers.rule("sink.one-file", Listed)
def there_is_one_file_per_session(listed: Listed) -> Checks:
    yield Check(not listed.others, "one file per session", "further files: " + ", ".join(listed.others))


@checkers.rule("sink.confined", MadeOutside)
def nothing_is_made_outside(made: MadeOutside) -> Checks:
    yield Check(False, "nothing outside the directory to be touched", f"a new file, {made.name}")


@checkers.rule("sink.confined", UnsafeEmitEnded)
def an_unsafe_id_does_not_end_the_process(ended: UnsafeEmitEnded) -> Checks:
    expected = "an unsafe session id to do no harm"
    yield Check(ended.death is None, expected, f"the end of the process: {ended.death}")
