"""Compiles a logger's `Adapter.java` with the protocol loop Serve.java, and starts it."""

import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.needs import users_class_path
from tailproof.loggers.runtimes import cache

HERE = os.path.dirname(__file__)

# A short start, few threads, no file of counters left in /tmp by a kill, and the same locale everywhere.
OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8"]
OPTIONS += ["-Duser.language=en", "-Duser.country=US"]
OPTIONS += ["-Xlog:cds*=off"]  # its warnings about an archive of classes would go to stdout

ARCHIVE = "classes.jsa"
TRAINING_SECONDS = 60


def command(logger: Logger, *arguments: str) -> list[str]:
    return [*java(logger, "Serve"), logger.setup(version(logger)), *arguments]


def java(logger: Logger, main: str, more_classes: Sequence[str] = ()) -> list[str]:
    """The command up to the main class. CLASSPATH adds the classes that a user's config names."""
    folder = _built(logger)
    archive = _archived(logger, folder) / ARCHIVE
    options = [f"-XX:SharedArchiveFile={archive}"] if archive.exists() else []
    return [*_launcher(logger, folder, options, [*users_class_path(), *more_classes]), main]


def version(logger: Logger) -> str:
    return cache.noted_version(_built(logger))


def _launcher(
    logger: Logger, folder: Path, options: list[str], more_classes: Sequence[str] = ()
) -> list[str]:
    classes = os.pathsep.join([str(folder / "adapter.jar"), *logger.needed("jar"), *more_classes])
    hosts = f"-Djdk.net.hosts.file={folder / 'hosts'}"
    return [logger.need("program:java"), *OPTIONS, *options, hosts, "-cp", classes]


def _archived(logger: Logger, built: Path) -> Path:
    """A folder with the JVM's archive of the classes that a short run loads. That halves each start.

    The archive holds the paths of its jars, so it is made once they are in place. Some JVMs cannot make one.
    """

    def train(folder: Path) -> None:
        import subprocess  # here, to keep every later start short

        logs, config = folder / "logs", Path(logger.file("daily.xml"))
        logs.mkdir()
        requests = [
            {"op": "open", "dir": str(logs), "config": {"maxBytes": 1000, "keep": 3}},
            {"op": "emit", "events": ["x" * 400] * 10},
            {"op": "close"},
        ]
        launcher = _launcher(logger, built, [f"-XX:ArchiveClassesAtExit={ARCHIVE}"])
        try:
            subprocess.run(
                [*launcher, "Serve", logger.setup(""), config.read_text() if config.exists() else ""],
                input="".join(json.dumps(request) + "\n" for request in requests).encode(),
                cwd=folder,
                capture_output=True,
                timeout=TRAINING_SECONDS,
                check=True,
            )
        except subprocess.SubprocessError:
            (folder / ARCHIVE).unlink(missing_ok=True)
        shutil.rmtree(logs)

    return cache.built(f"{logger.name}-classes", [], [str(built / "adapter.jar")], train)


def _built(logger: Logger) -> Path:
    adapter, jars, host = logger.file("Adapter.java"), logger.needed("jar"), os.uname().nodename
    shared = ["Serve", "Configured", "Survey"] if "Configured" in Path(adapter).read_text() else ["Serve"]
    sources = [adapter, *(os.path.join(HERE, f"{name}.java") for name in shared)]

    def build(folder: Path) -> None:
        javac = [logger.need("program:javac"), "-proc:none", "-cp", os.pathsep.join(jars)]
        cache.compile_in(folder, [*javac, "-d", "classes", *sources])
        shutil.make_archive(str(folder / "adapter"), "zip", folder / "classes")
        (folder / "adapter.zip").rename(folder / "adapter.jar")  # the JVM archives classes only from jars
        (folder / "version").write_text(_version_of_jar(jars[0]))
        # Loggers look up the machine's name. With this file, the JVM asks no name server.
        (folder / "hosts").write_text(f"127.0.0.1 localhost {host}\n")

    return cache.built(f"{logger.name}-jar-{host}", sources, [logger.need("program:java"), *jars], build)


def _version_of_jar(path: str) -> str:
    import zipfile  # here, to keep every later start short

    try:
        with zipfile.ZipFile(path) as jar:
            manifest = jar.read("META-INF/MANIFEST.MF").decode(errors="replace")
    except (zipfile.BadZipFile, KeyError):
        manifest = ""
    found = re.search(r"(?m)^(?:Implementation|Bundle)-Version: (\S+)", manifest)
    found = found or re.search(r"-([0-9][^/]*)\.jar$", os.path.realpath(path))
    return found[1] if found else "(version unknown)"
