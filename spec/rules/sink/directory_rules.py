"""The rules about which files there are, and how large."""

from tailproof.spec.rules.checks import HELD, Check, Checkers, Checks
from tailproof.spec.rules.sink.moments import LargeFileEmitted, Listed, MadeOutside, Resized, UnsafeEmitEnded

checkers = Checkers()


@checkers.rule("sink.cap", Resized)
def no_call_takes_a_file_over_the_cap(resized: Resized) -> Checks:
    if resized.new <= max(resized.cap, resized.old):
        yield HELD
    else:
        seen = f"{resized.new} bytes in {resized.name}, up from {resized.old}, after {resized.cause}"
        yield Check(False, f"at most {resized.cap} bytes", seen)


@checkers.rule("common.defaults", LargeFileEmitted)
def the_default_cap_applies_to_the_byte(large: LargeFileEmitted) -> Checks:
    if large.probes_default:
        yield Check(
            large.appended if large.fits else large.after.size <= max(large.cap, large.before.size),
            f"a cap of {large.cap} bytes, and so " + ("an append" if large.fits else "no append"),
            large.describe(),
            unless=None if large.fits else "sink.cap",
        )


@checkers.rule("sink.one-file", Listed)
def there_is_one_file_per_session(listed: Listed) -> Checks:
    if listed.others:
        yield Check(False, "one file per session", "further files: " + ", ".join(listed.others))
    else:
        yield HELD


@checkers.rule("sink.confined", MadeOutside)
def nothing_is_made_outside(made: MadeOutside) -> Checks:
    yield Check(False, "nothing outside the directory to be touched", f"a new file, {made.name}")


@checkers.rule("sink.confined", UnsafeEmitEnded)
def an_unsafe_id_does_not_end_the_process(ended: UnsafeEmitEnded) -> Checks:
    expected = "an unsafe session id to do no harm"
    yield Check(ended.death is None, expected, f"the end of the process: {ended.death}")
