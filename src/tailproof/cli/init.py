"""`tailproof init`."""

import json
import os
from pathlib import Path

import click
from jinja2 import Environment, PackageLoader, StrictUndefined

from tailproof.profiles import PROFILES
from tailproof.report.console import console, write_file
from tailproof.report.text import printable, shell_command
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

SUFFIXES = {"node": ".mjs", "python": ".py", "go": ".go"}


@click.command()
@click.option("--profile", required=True, type=click.Choice(list(PROFILES)))
@click.option("--language", required=True, type=click.Choice(list(SUFFIXES)))
@click.option("--force", is_flag=True, help="Overwrite FILE if it exists.")
@click.argument("file", required=False, type=click.Path(path_type=Path))
def init(profile: str, language: str, force: bool, file: Path | None) -> None:
    """Write an adapter to start from.

    It runs as it is, around a stand-in that you replace at the places marked FILL IN.
    FILE defaults to adapter.mjs, adapter.py or adapter.go.
    """
    if file is None or os.path.isdir(file):
        file = (file or Path()) / f"adapter{SUFFIXES[language]}"
    if file.suffix != SUFFIXES[language]:
        raise NoVerdict(f"the name of a {language} adapter must end in {SUFFIXES[language]}, unlike {file}")
    if os.path.lexists(file) and not force:
        raise NoVerdict(f"{file} exists. Give another name, or --force to overwrite it")
    run = _check_command(language, file)
    write_file(file, _render(profile, language, run))
    console().print(
        f"Wrote {printable(str(file))}. Its stand-in breaks most rules, so this will show some failures:"
        f"\n\n    {run}\n\nThen put your implementation in at the three places marked FILL IN."
    )


def _check_command(language: str, file: Path) -> str:
    path = os.path.join(".", file)
    check = ["tailproof", "check", "--"]
    if language == "go":
        program = path.removesuffix(".go")
        return f"{shell_command(['go', 'build', '-o', program, path])} && {shell_command([*check, program])}"
    return shell_command([*check, "node" if language == "node" else "python3", path])


def _render(profile: str, language: str, run: str) -> str:
    hello: Json = {"name": f"my-{profile}", "profile": profile, "features": []}
    template = PROFILES[profile].template
    if template.declares:
        hello["declares"] = template.declares
    environment = Environment(
        loader=PackageLoader("tailproof"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(javascript=json.dumps, python=_python_literal, go=_go_literal)
    return environment.get_template(f"adapter{SUFFIXES[language]}.j2").render(
        profile=profile,
        run=run,
        hello=hello,
        stats=template.stats,
        hello_hint=template.hello_hint,
        config_hint=template.config_hint,
    )


def _python_literal(value: Json) -> str:
    return repr(value).replace("'", '"')


def _go_literal(value: object) -> str:
    if isinstance(value, dict):
        return "object{" + ", ".join(f'"{key}": {_go_literal(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[]any{" + ", ".join(map(_go_literal, value)) + "}"
    return json.dumps(value)
