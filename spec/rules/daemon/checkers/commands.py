"""The answer to a command falls under one of three rules, by what there is to refuse."""

from tailproof.spec.rules.checks import Check
from tailproof.spec.rules.daemon.moments.replies import CommandAnswered
from tailproof.spec.rules.daemon.terms import show


def turns_on_form(answered: CommandAnswered, command_type: str) -> bool:
    """Whether it is an allowed command of that type, which is malformed or was called so."""
    codes = [*answered.refusals, answered.body.get("refused")]
    allowed = "forbidden" not in answered.refusals
    return answered.command["type"] == command_type and allowed and "invalid_command" in codes


def right_answer(answered: CommandAnswered) -> Check:
    codes, code, ok = sorted(answered.refusals), answered.body.get("refused"), answered.body["ok"]
    expected = f"{' or '.join(codes) or 'success'} for {show(answered.command)}"
    return Check(
        code in codes and not ok if codes else ok,
        f"{expected} from a {answered.connection} connection",
        "success" if ok else f"the refusal {show(code)}",
    )
