"""A sink whose name, errors and files hold markup, control characters and shell syntax."""

import os

from tailproof.hosts.host import Host

HOSTILE = "<img src=x onerror=\"document.title='run'\">]]>&[red]"
HOSTILE += "\x1b[2J\x07\x00\u202e\ud800$(touch made)\nPASSED: forged"
FILE_NAME = "<svg onload=\"document.title='run'\">\x1b[2J`touch made`"


class Sink:
    def __init__(self, directory, max_bytes=0):
        self.directory = directory

    def emit(self, event):
        os.makedirs(self.directory, exist_ok=True)
        with open(os.path.join(self.directory, FILE_NAME), "w") as file:
            file.write("<b>")
        raise OSError(HOSTILE)

    def stats(self):
        return {"warnings": 0}


if __name__ == "__main__":
    Host(Sink, HOSTILE, "sink").serve()
