"""When a rotation cannot reach the log's directory, log4js leaves a promise rejected, and node ends."""

import time

from driven import node, running
from evidence import conclude, records, scratch

with scratch() as home, running(node("log4js", home / "logs")) as logger:
    logger.paced(records(1, 11), pause=0.05)
    (home / "logs").rename(home / "away")
    (home / "logs").symlink_to("logs")  # so that every call on the path fails, with ELOOP
    logger.paced(records(12, 14), pause=0.2)
    time.sleep(1)
    status = logger.process.poll()
    stderr = logger.close()
conclude(
    bool(status) and "ELOOP" in stderr,
    f"a rotation could not reach the directory, and node's exit status was {status}",
)
