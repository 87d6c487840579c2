"""Options from `[tool.tailproof]` in the working directory's pyproject.toml. The command line overrides them.

The table's own keys are the options of `check`, and reach `pipe` and `replay` where those have the
same option. A table named after a command, such as `[tool.tailproof.audit]`, is for that command alone.
"""

import tomllib
from difflib import get_close_matches
from pathlib import Path

import click

from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

FILE = Path("pyproject.toml")

_SHARING = ("check", "pipe", "replay")
_CONFIGURABLE = (*_SHARING, "audit")


def defaults_for(context: click.Context, name: str) -> Json:
    """Click's default map for the command."""
    table = _read() if name in _CONFIGURABLE else {}
    own = table.get(name, {})
    if not isinstance(own, dict):
        raise NoVerdict(f"{FILE}: tool.tailproof.{name} must be a table")
    shared = {key: value for key, value in table.items() if key not in _CONFIGURABLE and name in _SHARING}
    return _defaults(context, "check", shared, "tool.tailproof") | _defaults(
        context, name, own, f"tool.tailproof.{name}"
    )


def _read() -> Json:
    try:
        tools = tomllib.loads(FILE.read_text(encoding="utf-8-sig")).get("tool")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise NoVerdict(f"cannot read {FILE}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise NoVerdict(f"{FILE} is not valid TOML: {error}") from None
    table = tools.get("tailproof", {}) if isinstance(tools, dict) else {}
    if not isinstance(table, dict):
        raise NoVerdict(f"{FILE}: tool.tailproof must be a table")
    return table


def _defaults(context: click.Context, name: str, table: Json, title: str) -> Json:
    if not table:
        return {}
    assert isinstance(context.command, click.Group)
    command = context.command.get_command(context, name)
    assert command
    parameters = {spelling.lstrip("-"): each for each in command.params for spelling in each.opts}
    defaults = {}
    for key, value in table.items():
        if key not in parameters:
            hint = "".join(
                f" Did you mean {close}?" for close in get_close_matches(key[:80], parameters, n=1)
            )
            raise NoVerdict(f"{FILE}: [{title}] has no option {key!r:.80}.{hint}")
        parameter = parameters[key]
        try:
            defaults[str(parameter.name)] = typed = _as_typed(parameter, value)
            parameter.type_cast_value(context, typed)
        except click.BadParameter as error:
            raise NoVerdict(f"{FILE}: {key} in [{title}]: {error.message}") from None
    return defaults


def _as_typed(parameter: click.Parameter, value: object) -> str | list[str]:
    """The value as it would stand on the command line."""
    if parameter.nargs == -1 and not isinstance(value, list):
        raise click.BadParameter("give a list, with one string for each word")
    takes_several = parameter.multiple or parameter.nargs == -1
    values = value if isinstance(value, list) and takes_several else [value]
    if any(isinstance(each, list | dict) for each in values):
        raise click.BadParameter("give a string, a number or a boolean")
    return list(map(str, values)) if takes_several else str(value)
