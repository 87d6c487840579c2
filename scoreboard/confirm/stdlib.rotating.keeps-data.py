"""RotatingFileHandler shifts its backups first, so each failed rename of the active file costs one."""

import errno
import logging
from logging.handlers import RotatingFileHandler

from evidence import CAP, conclude, records, scratch, spans, stored


def refuse(source: str, target: str) -> None:
    raise OSError(errno.EACCES, "another program has the file open")


logging.raiseExceptions = False
with scratch() as directory:
    handler = RotatingFileHandler(directory / "app.log", maxBytes=CAP, backupCount=3)
    for record in records(1, 44):  # four full files
        handler.handle(logging.makeLogRecord({"msg": record}))
    before, handler.rotator = stored(directory), refuse
    for record in records(45, 48):
        handler.handle(logging.makeLogRecord({"msg": record}))
    handler.close()
    after = stored(directory)
destroyed = sorted(set(before) - set(after))
conclude(len(destroyed) > 11, f"no rotation succeeded, but records {spans(destroyed)} were destroyed")
