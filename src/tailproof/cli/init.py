"""`tailproof init`."""

import json
import os
from pathlib import Path

import click
from jinja2 import Environment, PackageLoader, StrictUndefined

from tailproof.hosts.host import CONCURRENT
from tailproof.profiles import PROFILES
from tailproof.report.console import console
from tailproof.report.files import write_file
from tailproof.report.text import printable, shell_command
from tailproof.spec.book import HAZARDS
from tailproof.spec.errors import NoVerdict
from tailproof.spec.history import Json

SUFFIXES = {
    "node": ".mjs",
    "typescript": ".mts",
    "python": ".py",
    "go": ".go",
    "java": ".java",
    "rust": ".rs",
    "ruby": ".rb",
}
INTERPRETERS = {"node": "node", "python": "python3", "ruby": "ruby"}
# What `--profile` takes: each profile, and each design that a profile has.
FORMS = {
    each.design or each.name: each for profile in PROFILES.values() for each in (profile, *profile.designs)
}
GSON = "/usr/share/java/gson.jar"


@click.command()
@click.option("--profile", required=True, type=click.Choice(list(FORMS)))
@click.option("--language", required=True, type=click.Choice(list(SUFFIXES)))
@click.option("--force", is_flag=True, help="Overwrite FILE if it exists.")
@click.argument("file", required=False, type=click.Path(path_type=Path))
def init(profile: str, language: str, force: bool, file: Path | None) -> None:
    """Write an adapter to start from.

    It runs as it is, around a stand-in that you replace at the places marked FILL IN.
    `sessions` is the profile `rotating`, for a logger with a file for each session.
    FILE defaults to `adapter` with the language's suffix. Rust gets a folder, with a Cargo.toml.
    """
    if file is None or os.path.isdir(file):
        folder = file or Path("adapter" if language == "rust" else ".")
        file = folder / f"adapter{SUFFIXES[language]}"
    if file.suffix != SUFFIXES[language]:
        raise NoVerdict(f"the name of a {language} adapter must end in {SUFFIXES[language]}, unlike {file}")
    if os.path.lexists(file) and not force:
        raise NoVerdict(f"{file} exists. Give another name, or --force to overwrite it")
    run = _check_command(language, file)
    if language == "rust":
        _write_crate(file)
    write_file(file, _render(profile, language, run))
    console().print(
        f"Wrote {printable(str(file))}. Its stand-in breaks most rules, so this will show some failures:"
        f"\n\n    {run}\n\nThen put your implementation in at the three places marked FILL IN."
    )


def _write_crate(file: Path) -> None:
    """A Cargo.toml that is there already is never replaced, since it may be a whole project's."""
    manifest = file.with_name("Cargo.toml")
    if not os.path.lexists(manifest):
        write_file(manifest, _templates().get_template("adapter.toml.j2").render(source=file.name))
    elif not os.path.lexists(file):
        raise NoVerdict(f"{manifest} exists. Give the adapter a folder of its own")


def _check_command(language: str, file: Path) -> str:
    path = os.path.join(".", file)
    program, folder = path.removesuffix(file.suffix), os.path.dirname(path)
    match language:
        case "go":
            build, run = ["go", "build", "-o", program, path], [program]
        case "typescript":
            bundle = ["--bundle", "--platform=node", "--format=esm", "--packages=external"]
            build = ["npx", "esbuild", path, *bundle, f"--outfile={program}.bundle.mjs"]
            run = ["node", f"{program}.bundle.mjs"]
        case "java":
            build = ["javac", "-cp", GSON, "-d", f"{program}-classes", path]
            run = ["java", "-XX:-UsePerfData", "-cp", f"{GSON}:{program}-classes", "Adapter"]
        case "rust":
            build = [
                "cargo",
                "build",
                "--manifest-path",
                f"{folder}/Cargo.toml",
                "--target-dir",
                f"{folder}/target",
            ]
            run = [f"{folder}/target/debug/adapter"]
        case _:
            build, run = [], [INTERPRETERS[language], path]
    return " && ".join(shell_command(each) for each in (build, ["tailproof", "check", "--", *run]) if each)


def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("tailproof"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=StrictUndefined,
    )
    environment.filters.update(json=json.dumps, python=_python_literal, go=_go_literal)
    return environment


def _render(form: str, language: str, run: str) -> str:
    profile, template = FORMS[form].name, FORMS[form].template
    is_node = language in ("node", "typescript")  # one template serves both
    has_threads = not is_node and profile in HAZARDS["threads"]
    hello: Json = {"name": f"my-{form}", "profile": profile, "features": [CONCURRENT] * has_threads}
    if template.declares:
        hello["declares"] = template.declares
    return (
        _templates()
        .get_template(f"adapter{'.mjs' if is_node else SUFFIXES[language]}.j2")
        .render(
            profile=profile,
            sessions=form == "sessions",
            takes_text=profile in ("rotating", "exporter"),
            typed=language == "typescript",
            run=run,
            hello=hello,
            stats=template.stats,
            hello_hint=template.hello_hint,
            config_hint=template.config_hint,
        )
    )


def _python_literal(value: Json) -> str:
    return repr(value).replace("'", '"')


def _go_literal(value: object) -> str:
    if isinstance(value, dict):
        return "object{" + ", ".join(f'"{key}": {_go_literal(item)}' for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[]any{" + ", ".join(map(_go_literal, value)) + "}"
    return json.dumps(value)
