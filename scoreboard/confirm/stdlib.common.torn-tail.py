"""RotatingFileHandler appends to the half line that a crash left, which spoils the next record too."""

import logging
from logging.handlers import RotatingFileHandler

from evidence import CAP, KEEP, conclude, records, scratch

with scratch() as directory:
    torn, whole = records(1, 2)
    (directory / "app.log").write_text(torn[:40])
    handler = RotatingFileHandler(directory / "app.log", maxBytes=CAP, backupCount=KEEP - 1)
    handler.handle(logging.makeLogRecord({"msg": whole}))
    handler.close()
    lines = (directory / "app.log").read_text().splitlines()
conclude(whole not in lines, f"a fragment and a new record made {len(lines)} line")
