"""If the `stat` at its start fails, log4js takes a full file for an empty one. strace makes it fail."""

from driven import node, running
from evidence import CAP, RECORD_BYTES, conclude, largest, records, scratch

with scratch() as directory:
    log = directory / "app.log"
    log.write_text("".join(f"{record}\n" for record in records(1, 11)), encoding="utf-8")
    fail_the_first_stat = ["strace", "-o", "/dev/null", "-P", log, "-e", "inject=%%stat:error=EIO:when=1"]
    with running([*fail_the_first_stat, *node("log4js", directory)]) as logger:
        logger.paced(records(12, 22), pause=0.05)
        logger.close()
    size = largest(directory)
conclude(
    size > CAP + RECORD_BYTES, f"after one failed stat, a file grew to {size:,} bytes; the limit is {CAP:,}"
)
