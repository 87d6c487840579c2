"""lumberjack names a backup by the millisecond, so a second rotation within one overwrites the first.

This uses its real unit, MaxSize of 1 MiB, so it needs a fast disk: it writes to /dev/shm.
"""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from evidence import conclude, scratch

RECORDS = 40
PROGRAM = """
package main

import (
	"bytes"
	"os"

	"gopkg.in/natefinch/lumberjack.v2"
)

func main() {
	logger := &lumberjack.Logger{Filename: os.Args[1], MaxSize: 1, MaxBackups: 1000}
	record := append(bytes.Repeat([]byte("x"), 530000), 10)
	for i := 0; i < RECORDS; i++ {
		if _, err := logger.Write(record); err != nil {
			panic(err)
		}
	}
	logger.Close()
}
"""

with scratch() as work, TemporaryDirectory(prefix="confirm-", dir="/dev/shm") as logs:
    (work / "main.go").write_text(PROGRAM.replace("RECORDS", str(RECORDS)))
    settings = {"GO111MODULE": "off", "GOPATH": "/usr/share/gocode", "GOCACHE": str(work / "cache")}
    subprocess.run(
        ["go", "run", "main.go", f"{logs}/app.log"], cwd=work, env=os.environ | settings, check=True
    )
    kept = sum(path.read_bytes().count(b"\n") for path in Path(logs).iterdir())
conclude(
    kept < RECORDS, f"of {RECORDS} records of 530 kB, {kept} are kept; MaxSize is 1 and MaxBackups 1,000"
)
