"""Runs JavaScript against winston-daily-rotate-file. Only `Date.now` is replaced, so that days can pass."""

import subprocess
from pathlib import Path

from evidence import KEEP

PRELUDE = """
const winston = require("winston"), fs = require("fs"), dirname = process.argv[1];
const realNow = Date.now, sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let days = 0;
Date.now = () => realNow() + days * 86400e3;
const Daily = require("winston-daily-rotate-file"), maxFiles = Number(process.argv[2]);
const file = new Daily({ dirname, filename: "app-%DATE%.log", maxFiles });
const logger = winston.createLogger({ transports: [file] });
for (const source of [logger, file]) source.on("error", () => {});
"""


def run(directory: Path, code: str) -> subprocess.CompletedProcess[str]:
    script = f"{PRELUDE} sleep(100).then(async () => {{ {code} }});"
    command = ["node", "-e", script, str(directory), str(KEEP)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60)
