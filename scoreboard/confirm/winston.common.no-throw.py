"""When winston cannot stat its file, it ends its own stream, and a later call to log throws."""

from evidence import conclude, records, scratch
from with_winston import winston

with scratch() as directory:
    (directory / "app.log").symlink_to("app.log")  # so that stat fails, with ELOOP
    with winston(directory) as logger:
        thrown = logger.call("thrown", records(1, 3))
conclude(thrown is not None, f"with a log file that cannot be examined, logger.info() threw {thrown!r}")
