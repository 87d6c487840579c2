"""The rules that cannot apply to a writer, going by what its adapter says in reply to `hello`."""

from tailproof.check import Result, RuleResult

_NEEDS_FEATURE = {
    "common.ledger": "ledger",
    "daemon.access": "control",
    "daemon.setting": "control",
    "daemon.flags": "flags",
}
_NEEDS_DECLARATION = {
    "rotating.total": "total",
    "rotating.atomic": "trims",
    "rotating.marker": "marker",
    "rotating.period": "period",
    "rotating.early": "period",
    "clock.period": "period",
    **{f"rotating.{rule}": "sessions" for rule in ("apart", "confined", "isolation", "descriptors")},
    "power.durable": "durable",
    "exporter.retries": "retries",
}
_NEEDS_AGE = ("rotating.age", "rotating.expiry", "rotating.prompt-expiry")
_AS_FOR_ONE_WRITER = {
    "peers.counts": "rotating.marker",
    "threads.counts": "rotating.marker",
    "threads.flush": "power.durable",
}
_NOT_UNDER_TOTAL = ("rotating.keep", "rotating.empty-rotation")
_NOT_WITH_NONE = {"cap": "cap", "keep": "retention"}  # the end of a rule's id, and its declaration


def why_inapplicable(result: Result, each: RuleResult) -> str | None:
    """None if the rule was exercised, or could have been."""
    if not result.hello or each.verdict != "not-exercised" or each.hidden_by:
        return None
    rule, declares = each.rule.id, result.hello.declares
    if (feature := _NEEDS_FEATURE.get(rule)) and feature not in result.hello.features:
        return f"needs the feature `{feature}`"
    if result.profile == "rotating":
        rule = _AS_FOR_ONE_WRITER.get(rule, rule)
    if (key := _NEEDS_DECLARATION.get(rule)) and not declares.get(key):
        return f"needs `{key}` declared"
    if rule in _NEEDS_AGE and declares.get("retention") != "age":
        return "needs `retention` declared `age`"
    if rule in _NOT_UNDER_TOTAL and declares.get("retention") == "age":
        return "`retention` is declared `age`"
    if (key := _NOT_WITH_NONE.get(rule.partition(".")[2])) and declares.get(key) == "none":
        return f"`{key}` is declared `none`"
    if rule == "rotating.empty-rotation" and declares.get("sessions"):
        return "not with `sessions`"
    return "not under `total`" if rule in _NOT_UNDER_TOTAL and declares.get("total") else None
