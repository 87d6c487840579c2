"""Compiles a logger's `Adapter.java` with the protocol loop Serve.java, and starts it."""

import os
from pathlib import Path

from tailproof.loggers.manifest import Logger
from tailproof.loggers.runtimes import cache

LOOP = os.path.join(os.path.dirname(__file__), "Serve.java")

# A short start, few threads, and no file of counters left in /tmp by a kill.
OPTIONS = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Dfile.encoding=UTF-8"]


def command(logger: Logger, package: str, *arguments: str, **hello: object) -> list[str]:
    """The logger is from the Debian `package`. CLASSPATH adds the classes that a user's config names."""
    sources, jars = [logger.file("Adapter.java"), LOOP], logger.needed("jar")
    java, host = logger.need("program:java"), os.uname().nodename

    def build(folder: Path) -> None:
        javac = [logger.need("program:javac"), "-proc:none", "-cp", os.pathsep.join(jars)]
        cache.compile_in(folder, [*javac, "-d", ".", *sources])
        cache.note_version(folder, package, jars[0])
        # Loggers look up the machine's name. With this file, the JVM asks no name server.
        (folder / "hosts").write_text(f"127.0.0.1 localhost {host}\n")

    folder = cache.built(f"{logger.name}-{host}", sources, [java, *jars], build)
    classes = os.pathsep.join(filter(None, [str(folder), *jars, os.environ.get("CLASSPATH")]))
    options = [*OPTIONS, f"-Djdk.net.hosts.file={folder / 'hosts'}", "-cp", classes]
    return [java, *options, "Serve", logger.setup(cache.noted_version(folder), **hello), *arguments]
