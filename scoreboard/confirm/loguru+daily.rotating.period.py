"""loguru moves its deadline on before it renames. If that fails, the next period shares the old file."""

import os
import time
from contextlib import redirect_stderr
from io import StringIO
from unittest import mock

from evidence import conclude, scratch
from loguru import logger

with scratch() as directory:
    logger.remove()
    logger.add(directory / "app.log", format="{message}", rotation="1 second")
    logger.info("first-period")
    time.sleep(1.1)
    with mock.patch.object(os, "rename", side_effect=PermissionError), redirect_stderr(StringIO()):
        logger.info("refused")
    logger.info("second-period")
    logger.remove()
    lines = (directory / "app.log").read_text().split()
conclude(lines == ["first-period", "second-period"], f"after one refused rename, app.log holds {lines}")
