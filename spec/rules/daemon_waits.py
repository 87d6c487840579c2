"""Judges how long a request waited for the collector: recording not at all, and `close` not for long."""

from tailproof.spec.history import Request
from tailproof.spec.rules.daemon_export import UNANSWERED, ExportRules

SHUTDOWN_DEADLINES = 6
FEW_SPANS = 10
CLEAR_DEADLINE_SECONDS = 0.5  # a shorter wait cannot be told from a busy machine


def judge_recording(export: ExportRules, request: Request, now: float) -> None:
    """A short request that took as long as a stalled export did, and ended with it, waited for it."""
    judge, asked = export.judge, request.time
    stalled = [each for each in export.exchanges.values() if each.ended > asked and each.answer == UNANSWERED]
    short = len(request.fields.get("events", ())) <= FEW_SPANS
    if stalled and short and (judge.setting.in_process or export.deadline >= CLEAR_DEADLINE_SECONDS):
        waited = now - asked > export.deadline / 2 and any(now >= each.sure_until for each in stalled)
        seen = f"{request.op} take {(now - asked) * 1000:.0f} ms, until the request's deadline"
        judge.check(
            "daemon.export-bounds", not waited, "recording not to wait for the collector", seen, timing=True
        )


def judge_shutdown(export: ExportRules, seconds: float) -> None:
    most = SHUTDOWN_DEADLINES * export.deadline
    expected, seen = f"close to return within {most:.2f} s", f"it take {seconds:.2f} s"
    export.judge.check("daemon.shutdown", seconds <= most + export.grace, expected, seen, timing=True)
