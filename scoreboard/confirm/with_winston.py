"""Drives winston's File transport in a node process. winston is found from here or by NODE_PATH."""

import json
import resource
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evidence import CAP, KEEP, RECORD_BYTES, records, stored

SCRIPT = """
const winston = require("winston"), fs = require("fs");
const [dir, maxsize, maxFiles] = JSON.parse(process.argv[1]);
let reports = 0;
function create() {
  const file = new winston.transports.File({ filename: dir + "/app.log", maxsize, maxFiles });
  const made = winston.createLogger({ format: winston.format.printf((i) => i.message), transports: [file] });
  for (const source of [made, file]) for (const kind of ["error", "warn"]) source.on(kind, () => reports++);
  return made;
}
let logger = create();
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const end = () => new Promise((resolve) => logger.once("finish", () => resolve(true)).end());
const calls = {
  sleep,
  burst: (lines) => lines.forEach((line) => logger.info(line)),
  paced: async (lines) => { for (const line of lines) { logger.info(line); await sleep(20); } },
  end: (ms) => Promise.race([end(), sleep(ms).then(() => false)]),
  burstAndExit: async (lines) => { calls.burst(lines); await end(); console.log(true); process.exit(); },
  thrown: (lines) => calls.paced(lines).catch(String),
  afreshAndEnd: (lines) => { logger = create(); calls.burst(lines); return calls.end(3000); },
  reports: () => reports,
};
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const [name, argument] = JSON.parse(line);
  console.log(JSON.stringify((await calls[name](argument)) ?? null));
});
"""


class Winston:
    def __init__(self, node: subprocess.Popen[str]) -> None:
        self.node = node

    def call(self, name: str, argument: object = None) -> Any:
        assert self.node.stdout and self.node.stderr
        print(json.dumps([name, argument]), file=self.node.stdin, flush=True)
        reply = self.node.stdout.readline()
        if not reply:
            raise RuntimeError(f"node ended: {self.node.stderr.read()}")
        return json.loads(reply)

    def limit_files(self, size: int) -> None:
        """A write beyond this offset fails, as on a full disk."""
        resource.prlimit(self.node.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def lose_a_write(self, directory: Path) -> None:
        """Records 1 and 2 are stored, and the write of record 3 fails. The limit stays."""
        self.call("paced", records(1, 2))
        self.call("sleep", 200)
        assert stored(directory) == [1, 2]
        self.limit_files(2 * RECORD_BYTES)
        self.call("paced", records(3, 3))
        self.call("sleep", 200)


@contextmanager
def winston(directory: Path, cap: int = CAP, keep: int = KEEP) -> Iterator[Winston]:
    command = ["node", "-e", SCRIPT, json.dumps([str(directory), cap, keep])]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True) as node:
        try:
            logger = Winston(node)
            logger.call("sleep", 200)  # until its file is open
            yield logger
        finally:
            node.kill()
