"""If Log4j 2 cannot examine its file as it starts, it takes the file for empty, and fills it once more.

No limit of the kernel's fails a stat alone, so strace does that.
"""

from driven import running, source
from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch

JARS = ":".join(f"/usr/share/java/log4j-{name}.jar" for name in ("api", "core"))


def largest_file_after_failing(nth: int) -> int:
    with scratch() as directory:
        log = directory / "app.log"
        log.write_text("".join(record + "\n" for record in records(1, 10)))
        strace = ["strace", "-f", "-o", "/dev/null", "-P", log, "-e", f"inject=%%stat:error=EIO:when={nth}"]
        settings = [f"-Ddir={directory}", f"-Dcap={CAP}", f"-Dlog4j.configurationFile={source('log4j2.xml')}"]
        with running([*strace, "java", "-cp", JARS, *settings, source("Log4j2.java")]) as logger:
            logger.paced(records(11, 20))
            logger.close()
        return largest(directory)


size = next((each for each in map(largest_file_after_failing, range(1, 7)) if each > CAP + RECORD_BYTES), 0)
conclude(size > 0, f"after one failed stat, a file grew to {size:,} bytes; the limit is {CAP:,}")
