"""A failed write ends the process, although both the logger and its transport have a handler for errors."""

from evidence import conclude, scratch
from with_winston_daily import run

CODE = """
require("child_process").execFileSync("prlimit", ["--pid", `${process.pid}`, "--fsize=0"]);
logger.info("no room");
await sleep(500);
"""

with scratch() as directory:
    done = run(directory, CODE)
conclude(
    done.returncode == 1 and "EFBIG" in done.stderr,
    f"the disk was full for one record, and node ended with status {done.returncode}",
)
