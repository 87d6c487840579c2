"""It rewrites its list of files in place. Once a kill has left that empty, it never removes a file again."""

from evidence import KEEP, conclude, scratch
from with_winston_daily import run

with scratch() as directory:
    run(directory, "logger.info('first run');")
    (audit,) = directory.glob(".*audit.json")
    audit.write_bytes(b"")  # as a kill between its open and its write leaves it
    run(directory, "for (days = 1; days < 10; days++) { logger.info('a day'); await sleep(50); }")
    files = len(list(directory.glob("app-*")))
conclude(
    files > KEEP + 1, f"after its audit file was left empty, ten days made {files} files; maxFiles is {KEEP}"
)
