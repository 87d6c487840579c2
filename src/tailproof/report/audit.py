"""The result of an audit, for the terminal and as JSON."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from rich.text import Text

from tailproof.audit.findings import DAMAGE, Audit, Finding, Findings
from tailproof.audit.subject import Skipped
from tailproof.report.text import counted, printable
from tailproof.spec.book import all_rules
from tailproof.spec.history import Json

_STYLES = {"broken": "bold red", "damaged": "bold yellow", "no verdict": "yellow", "conforms": "green"}
_NAMED = 3  # files in a heading


def fails(audit: Audit, strict: bool) -> bool:
    return _breaks_a_rule(audit, strict) or (strict and is_damaged(audit))


def is_damaged(audit: Audit) -> bool:
    return bool(audit.damage) or (audit.unparsable.count > 0 and has_verdict(audit))


def has_verdict(audit: Audit) -> bool:
    """False if there is something in the files, but not one line of the profile."""
    return bool(audit.broken or audit.damage) or audit.unparsable.count == 0 or audit.recognised > 0


def verdict_of(audit: Audit, strict: bool) -> str:
    if _breaks_a_rule(audit, strict):
        return "broken"
    if is_damaged(audit):
        return "damaged"
    return "conforms" if has_verdict(audit) and not audit.subject.unread else "no verdict"


def _breaks_a_rule(audit: Audit, strict: bool) -> bool:
    return any(strict or all_rules()[rule].level == "MUST" for rule in audit.broken)


def as_lines(audit: Audit, strict: bool) -> Iterator[Text]:
    verdict = verdict_of(audit, strict)
    shown = verdict.upper() if verdict in ("broken", "damaged") else verdict
    many = len(audit.paths) > _NAMED
    names = printable(str(audit.paths[-1]) if many else " + ".join(map(str, audit.paths)))
    yield Text.assemble((names, "bold"), f" ({audit.profile}): ", (shown, _STYLES[verdict]))
    if many:
        yield Text(printable(f"  files {', '.join(path.name for path in audit.paths)}"))
    yield Text(f"  kept  {_kept(audit)}")
    yield Text(f"  lost  {_lost(audit)}")
    for id, findings in audit.broken.items():
        rule = all_rules()[id]
        style = "red" if strict or rule.level == "MUST" else "yellow"
        yield Text.assemble("  ", (f"{id} ({rule.level})", style), f": {rule.summary}")
        yield from _listing(findings)
    for kind, findings in audit.damage.items():
        yield Text.assemble("  ", (kind, "red" if strict else "yellow"), f": {DAMAGE[kind]}")
        yield from _listing(findings)
    for unread in audit.subject.unread:
        yield Text(f"  {skipped_line(unread)}", "yellow")
    if audit.unparsable.count:
        yield Text(f"  {counted(audit.unparsable.count, 'unparsable line')} passed over:", "yellow")
        yield from _listing(audit.unparsable)
    if audit.notes.count:
        yield Text("  notes:")
        yield from _listing(audit.notes)


def skipped_line(skipped: Skipped) -> str:
    return printable(
        f"{skipped.path}: {'not read' if skipped.denies_verdict else 'skipped'}, {skipped.reason}"
    )


def skipped_json(skipped: Skipped) -> Json:
    return {"path": str(skipped.path), "reason": skipped.reason}


def as_json(audit: Audit, strict: bool = False) -> Json:
    first, last = map(_instant, audit.span) if audit.span else (None, None)
    return {
        "name": str(audit.paths[-1]),
        "profile": audit.profile,
        "verdict": verdict_of(audit, strict),
        "files": [{"path": str(path), "bytes": size} for path, size in audit.sizes.items()],
        "cap": audit.cap,
        "events": audit.events,
        "from": first,
        "to": last,
        "droppedEvents": audit.dropped_events,
        "droppedBytes": audit.dropped_bytes,
        "rotations": audit.rotations,
        "legacyMarkerLine": audit.legacy_line,
        "missingRecords": audit.missing_records,
        "damage": [{"kind": kind} | _findings_json(findings) for kind, findings in audit.damage.items()],
        "unparsable": _findings_json(audit.unparsable),
        "notes": _findings_json(audit.notes),
        "rules": [_rule_json(audit, id) for id in audit.rules],
    }


def _rule_json(audit: Audit, id: str) -> Json:
    checks = audit.checks[id]
    rule: Json = {"id": id, "level": all_rules()[id].level, "checks": checks}
    if findings := audit.broken.get(id):
        return rule | {"verdict": "fail", "message": _located(findings.listed[0])} | _findings_json(findings)
    return rule | {"verdict": "pass" if checks else "not-exercised"}


def _findings_json(findings: Findings) -> Json:
    listed = [{"file": str(f.file), "line": f.line, "message": f.message} for f in findings.listed]
    return {"count": findings.count, "findings": listed}


def _kept(audit: Audit) -> str:
    noun = {"daemon": "span", "rotating": "line"}.get(audit.profile, "event")
    kept = f"{counted(audit.events, noun)} in {counted(sum(audit.sizes.values()), 'byte')}"
    if audit.span is None:
        return kept + (", without timestamps of a known form" if audit.events else "")
    first, last = audit.span
    return f"{kept}, from {_instant(first)} to {_instant(last)} ({_duration(last - first)})"


def _duration(span: timedelta) -> str:
    for unit, length in ("days", timedelta(days=1)), ("hours", timedelta(hours=1)):
        if span >= 2 * length:
            return f"{span / length:,.1f} {unit}"
    return f"{span.total_seconds():,} s"


def _lost(audit: Audit) -> str:
    if audit.profile == "daemon":
        return "unknown: a reset leaves no marker"
    losses = []
    if audit.dropped_events or audit.dropped_bytes:
        losses.append(
            f"{counted(audit.dropped_events, 'event')} dropped ({counted(audit.dropped_bytes, 'byte')})"
        )
    if (gone := audit.rotations - (len(audit.paths) - 1)) > 0:
        losses.append(f"{counted(gone, 'file')} rotated away")
    if audit.legacy_line:
        losses.append(f"an unknown amount at the legacy marker on line {audit.legacy_line}")
    if audit.missing_records:
        losses.append(f"{counted(audit.missing_records, 'record')} missing from seq")
    if losses:
        return " and ".join(losses)
    if is_damaged(audit):
        return "unknown: see the damage below"
    return "nothing that the files show" if audit.profile == "rotating" else "nothing that a marker counts"


def _listing(findings: Findings) -> Iterator[Text]:
    for finding in findings.listed:
        yield Text("    " + printable(_located(finding)))
    if rest := findings.count - len(findings.listed):
        yield Text(f"    and {rest:,} more")


def _located(finding: Finding) -> str:
    return f"{finding.file}{'' if finding.line is None else f':{finding.line}'}: {finding.message}"


def _instant(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
