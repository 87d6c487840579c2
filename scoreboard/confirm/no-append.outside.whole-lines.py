"""A writer without O_APPEND leaves a hole of NULs once its file has been truncated. One with it does not."""

import os

from evidence import conclude, records, scratch


def nuls_after_truncation(append: bool) -> int:
    with scratch() as directory:
        path = directory / "app.log"
        fd = os.open(path, os.O_WRONLY | os.O_CREAT | (os.O_APPEND if append else 0))
        os.write(fd, "".join(record + "\n" for record in records(1, 4)).encode())
        os.truncate(path, 0)  # as copytruncate does
        os.write(fd, records(5, 5)[0].encode() + b"\n")
        os.close(fd)
        return path.read_bytes().count(0)


without, with_it = nuls_after_truncation(append=False), nuls_after_truncation(append=True)
conclude(without > 0 == with_it, f"{without} NUL bytes without O_APPEND, and {with_it} with it")
