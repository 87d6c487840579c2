"""logback looks at the size only now and then, so a burst takes a file far past it."""

from pathlib import Path

from driven import overfill, source
from evidence import CAP, KEEP

JARS = ":".join(f"/usr/share/java/{name}.jar" for name in ("logback-classic", "logback-core", "slf4j-api"))


def java(directory: Path) -> list[object]:
    settings = [f"-Ddir={directory}", f"-Dcap={CAP}", f"-Dbackups={KEEP - 1}"]
    config = f"-Dlogback.configurationFile={source('logback.xml')}"
    return ["java", "-cp", JARS, config, *settings, source("Logback.java")]


overfill(java)
