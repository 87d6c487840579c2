'use strict';
// trace.jsonl: private, capped, and emptied when the next line would not fit.

const fs = require('node:fs');

const { O_APPEND, O_CREAT, O_NOFOLLOW, O_NONBLOCK, O_RDWR } = fs.constants;
const NEWLINE = 0x0a;

class TraceFile {
  writeErrors = 0;
  wiped = 0; // this instance's lines that were in the file when it was emptied
  #stored = 0;

  constructor(path, maxBytes) {
    this.path = path;
    this.maxBytes = maxBytes;
  }

  // The file is opened for each line, so a failure leaves no state behind to recover from.
  append(span) {
    const line = Buffer.from(JSON.stringify(span) + '\n');
    let fd;
    try {
      if (line.length > this.maxBytes) throw new RangeError('the line is larger than the cap');
      fd = fs.openSync(this.path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK, 0o600);
      this.#write(fd, line);
      this.#stored += 1;
    } catch {
      this.writeErrors += 1;
    }
    if (fd !== undefined) closeQuietly(fd);
  }

  #write(fd, line) {
    const found = fs.fstatSync(fd);
    if (!found.isFile() || found.nlink !== 1) throw new Error('not a regular file with one name');
    if ((found.mode & 0o7777) !== 0o600) fs.fchmodSync(fd, 0o600);

    let data = endsInFragment(fd, found.size) ? Buffer.concat([Buffer.of(NEWLINE), line]) : line;
    if (found.size + data.length > this.maxBytes) {
      fs.ftruncateSync(fd, 0);
      this.wiped += this.#stored;
      this.#stored = 0;
      data = line;
    }
    if (fs.writeSync(fd, data) < data.length) throw new Error('short write');
  }

  flush() {} // every write is finished when append returns

  close() {
    return this.flush();
  }
}

function endsInFragment(fd, size) {
  if (size === 0) return false;
  const last = Buffer.alloc(1);
  fs.readSync(fd, last, 0, 1, size - 1);
  return last[0] !== NEWLINE;
}

function closeQuietly(fd) {
  try {
    fs.closeSync(fd);
  } catch {
    // The descriptor is gone either way.
  }
}

module.exports = { TraceFile };
