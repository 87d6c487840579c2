"""If Log4j 2 cannot examine its file as it starts, it takes the file for empty, and fills it once more.

No limit of the kernel's fails a stat alone, so strace does that.
"""

from driven import log4j2, running
from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch


def largest_file_after_failing(nth: int) -> int:
    with scratch() as directory:
        log = directory / "app.log"
        log.write_text("".join(record + "\n" for record in records(1, 10)))
        strace = ["strace", "-f", "-o", "/dev/null", "-P", log, "-e", f"inject=%%stat:error=EIO:when={nth}"]
        with running([*strace, *log4j2(directory)]) as logger:
            logger.paced(records(11, 20))
            logger.close()
        return largest(directory)


size = next((each for each in map(largest_file_after_failing, range(1, 7)) if each > CAP + RECORD_BYTES), 0)
conclude(size > 0, f"after one failed stat, a file grew to {size:,} bytes; the limit is {CAP:,}")
