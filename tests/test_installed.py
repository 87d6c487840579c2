"""tailproof as a user gets it: from a wheel, in a fresh environment, away from the checkout."""

import fcntl
import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from itertools import pairwise

import pytest
from commands import runs_in, verdicts
from support import ROOT, SHORTCUTS, need

PAGES = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("adapters", "own-design", "hazards", "failures", "ci", "audit", "library")
    ),
]
FOLDERS = ("faults", "fixtures", "mutants", "properties", "reference", "spec")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    """A folder with `dist` and `venv`, made once for all xdist workers."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if hasattr(request.config, "workerinput") else base) / "installed"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "venv/bin/tailproof").exists():
            run(sys.executable, "-m", "build", "--outdir", folder / "dist", ROOT)  # by way of the sdist
            run(sys.executable, "-m", "venv", "--without-pip", folder / "venv")
            pip = [sys.executable, "-m", "pip", "--python", folder / "venv/bin/python"]
            run(*pip, "install", "--no-compile", *folder.glob("dist/*.whl"), "pytest")
    return folder


@pytest.fixture
def shell(installed, tmp_path):
    environment = {
        key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "PYTEST"))
    }
    environment["PATH"] = f"{installed}/venv/bin{os.pathsep}{environment['PATH']}"

    def run_line(line):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True, "timeout": 600}
        return subprocess.run([need("bash"), "-c", line], **options)

    return run_line


def contents(folder):
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def test_the_wheel_holds_one_package_with_every_folder(installed):
    names = contents(installed / "dist")
    assert {name.split("/")[0] for name in names} == {"tailproof"}
    for folder in FOLDERS:
        files = [path for path in (ROOT / folder).rglob("*") if path.suffix in (".py", ".md", ".json")]
        assert {f"tailproof/{path.relative_to(ROOT)}" for path in files} <= names


def test_a_git_url_gives_the_same_files_as_the_wheel(installed, tmp_path):
    # A repository of its own, so that uncommitted work is tested too.
    git = [need("git"), f"--git-dir={tmp_path}/repository", f"--work-tree={ROOT}"]
    run("git", "init", "--bare", tmp_path / "repository")
    run(*git, "add", "--all")
    run(
        *git,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.invalid",
        "commit",
        "--no-gpg-sign",
        "-m.",
    )
    url = f"git+{(tmp_path / 'repository').as_uri()}"
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, url)
    assert contents(tmp_path) == contents(installed / "dist")


def test_the_references_pass_with_every_rule_exercised(shell, tmp_path):
    done = shell("tailproof check --strict --seed 1 --budget 1 --json report.json")
    assert done.returncode == 0, done.stdout + done.stderr
    runs = runs_in(tmp_path / "report.json")
    assert [run["profile"] for run in runs] == ["sink", "mirror", "daemon", "exporter"]
    assert {verdict for run in runs for verdict in verdicts(run).values()} == {"pass"}
    assert os.listdir(tmp_path) == ["report.json"]


def blocks_of(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)


@pytest.mark.parametrize("page", PAGES)
def test_the_manuals_commands(shell, tmp_path, page):
    """A command exits with 0 unless its comment says otherwise. A Python block is the file that it names."""
    for folder in "adapters/node", "fixtures/samples":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("node_modules"))
    output, blocks = None, blocks_of(page)
    for (language, block), (next_language, _) in pairwise([*blocks, (None, None)]):
        lines = block.splitlines()
        if language == "python":
            (tmp_path / lines[0].removeprefix("# ")).write_text(block)
        elif language == "text":  # its first and last lines do not depend on how far shrinking got
            assert {lines[0], lines[-1]} <= set(output.splitlines())
        elif language == "sh":
            for line in lines:
                output = follow(shell, line, only_verdicts=next_language != "text")
    assert output


def follow(shell, line, only_verdicts):
    if line.startswith(("./run test", "./run check  ")):  # this very suite, and the test above
        return None
    if "--logrotate /etc" in line:  # that would take minutes, and test_service.py has these servers
        return "not run"
    for program in {"node", "go"} & set(line.partition("#")[0].split()):
        need(program)
    line = re.sub(r"--budget \d+ ", "", line.replace("./run ", "tailproof "))
    command = f"python {shlex.quote(str(SHORTCUTS))}" if only_verdicts else "tailproof"
    done = shell(line.replace("tailproof check", f"{command} check --budget 0 -j1"))
    assert done.returncode == ("# exits 1" in line), f"{line}\n{done.stdout}{done.stderr}"
    assert "Traceback" not in done.stderr
    return done.stdout


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("spec/*.md")]:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name} links to {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
                assert anchor in anchors, f"{page.name} links to {path}#{anchor}"
