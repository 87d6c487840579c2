'use strict';
// A writer for spec/mirror.md on streams. A rotation renames at once, while the old stream may still be draining.
const fs = require('node:fs');
const path = require('node:path');

const NEWLINE = 0x0a;

class Mirror {
  #currentPath;
  #oldPath;
  #cap;
  #bound;
  #current; // The LogFile at each of the two paths.
  #old;
  #unclosed = new Set(); // Also holds files that were replaced while they drained.
  #queued = 0;
  #off = false;
  #closing;
  #unmarkedDrops = false;
  #counts = { rotations: 0, droppedEvents: 0, droppedBytes: 0 };
  #handedIn = 0;

  constructor(dir, { maxFileBytes = 67_108_864, maxQueuedBytes = 16_777_216 } = {}) {
    if (![maxFileBytes, maxQueuedBytes].every((limit) => Number.isSafeInteger(limit) && limit >= 1)) {
      throw new RangeError('maxFileBytes and maxQueuedBytes must be positive integers');
    }
    this.#currentPath = path.join(dir, 'events.jsonl');
    this.#oldPath = path.join(dir, 'events.1.jsonl');
    this.#cap = maxFileBytes;
    this.#bound = maxQueuedBytes;
    try {
      this.#openCurrent();
    } catch {
      this.#off = true;
    }
  }

  emit(event) {
    if (this.#closing) return;
    this.#handedIn++;
    if (this.#off) return;

    const line = encode(event);
    let text = this.#owed() + line;
    const rotate = this.#current.size + Buffer.byteLength(text) > this.#cap;
    if (rotate) text = this.#rotationMarker() + line;
    const data = Buffer.from(text);

    // Decide before renaming: a line that is dropped must not cost a file of history.
    if (data.length > this.#cap || this.#queued + data.length > this.#bound) {
      this.#counts.droppedEvents++;
      this.#counts.droppedBytes += Buffer.byteLength(line);
      this.#unmarkedDrops = true;
      return;
    }
    if (rotate) this.#rotate();
    if (!this.#off) this.#write(data, 1);
  }

  async flush() {
    await Promise.all([...this.#unclosed].map((file) => file.drained));
  }

  close() {
    this.#closing ??= this.#finish();
    return this.#closing;
  }

  stats() {
    const kept = (this.#old?.events ?? 0) + (this.#current?.events ?? 0);
    return { ...this.#counts, lostEvents: this.#handedIn - kept };
  }

  async #finish() {
    await this.flush();
    if (this.#unmarkedDrops && !this.#off) {
      const data = Buffer.from(this.#owed());
      if (this.#current.size + data.length <= this.#cap && data.length <= this.#bound) this.#write(data, 0);
    }
    this.#current?.end();
    await Promise.all([...this.#unclosed].map((file) => file.closed));
  }

  /** What must precede the next line in the current file: the end of a fragment, and a drop marker. */
  #owed() {
    const { droppedEvents, droppedBytes } = this.#counts;
    const marker = this.#unmarkedDrops ? encode({ kind: 'mirror-dropped', droppedEvents, droppedBytes }) : '';
    return this.#current.torn ? `\n${marker}` : marker;
  }

  #rotationMarker() {
    const rotations = this.#counts.rotations + 1;
    return encode({ kind: 'mirror-rotated', rotatedBytes: this.#current.size, ...this.#counts, rotations });
  }

  #rotate() {
    try {
      fs.renameSync(this.#currentPath, this.#oldPath);
      this.#counts.rotations++;
      this.#old = this.#current;
      this.#old.end();
      this.#current = undefined; // In case the open fails.
      this.#openCurrent();
    } catch {
      this.#off = true;
    }
  }

  #openCurrent() {
    const file = new LogFile(this.#currentPath);
    this.#current = file;
    this.#unclosed.add(file);
    file.closed.then(() => this.#unclosed.delete(file));
  }

  #write(data, events) {
    const file = this.#current;
    this.#unmarkedDrops = false;
    this.#queued += data.length;
    file.append(data, events, (error) => {
      this.#queued -= data.length;
      // A late error from a rotated-out file says nothing about the current one.
      if (error && file === this.#current) this.#off = true;
    });
  }
}

/** One file and its stream. `size` and `events` include what is still queued. */
class LogFile {
  size;
  torn; // It ends in a fragment.
  events = 0;
  drained; // Resolves when every append so far has been written or has failed.
  closed;
  #stream;
  #appended = 0;

  constructor(file) {
    // A stream that opens the path itself does so later, when the name may belong to another file.
    const fd = fs.openSync(file, 'a+');
    try {
      this.size = fs.fstatSync(fd).size;
      const last = Buffer.of(NEWLINE);
      if (this.size > 0) fs.readSync(fd, last, 0, 1, this.size - 1);
      this.torn = last[0] !== NEWLINE;
    } catch (error) {
      fs.closeSync(fd);
      throw error;
    }
    this.#stream = fs.createWriteStream(file, { fd });
    this.#stream.on('error', () => {}); // The write callbacks get the error too. Unheard, it would end the process.
    this.closed = new Promise((resolve) => this.#stream.on('close', resolve));
  }

  append(data, events, done) {
    this.size += data.length;
    this.torn = false;
    this.events += events;
    this.#appended += data.length;
    const end = this.#appended;
    this.drained = new Promise((resolve) => {
      this.#stream.write(data, (error) => {
        // The stream batches, so a write that is reported as failed may have been stored whole.
        if (error && this.#stream.bytesWritten < end) this.events -= events;
        done(error);
        resolve();
      });
    });
  }

  end() {
    this.#stream.end();
  }
}

function encode(record) {
  return `${JSON.stringify(record)}\n`;
}

module.exports = { Mirror };
