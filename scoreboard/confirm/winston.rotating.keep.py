"""winston starts again at app.log in each run, and does not count the files that earlier runs left."""

from evidence import conclude, records, scratch
from with_winston import winston

with scratch() as directory:
    with winston(directory, keep=1) as logger:
        logger.call("burst", records(1, 13))
        logger.call("sleep", 200)
    with winston(directory, keep=1):
        names = sorted(path.name for path in directory.iterdir())
conclude(len(names) > 1, f"after a restart with maxFiles 1, the files are {', '.join(names)}")
