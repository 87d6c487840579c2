'use strict';
// A writer for spec/sink.md: one capped file per session, which gives up its oldest events when it is full.
const fs = require('node:fs');
const path = require('node:path');

const NEWLINE = 0x0a;
const MARKER_ROOM = 512;

class Sink {
  #dir;
  #cap;
  #half;
  #log;
  #warned = new Set();
  #stopped = new Set(); // Sessions whose trim failed.
  #sizes = new Map(); // By file, where the last append succeeded. Any other file has to be measured.
  #lostEvents = 0;

  constructor(dir, { maxBytes = 10_485_760, log = console.warn } = {}) {
    if (!Number.isSafeInteger(maxBytes) || maxBytes < 1) throw new RangeError('maxBytes must be a positive integer');
    this.#dir = dir;
    this.#cap = maxBytes;
    this.#half = Math.floor(maxBytes / 2);
    this.#log = log;
  }

  emit(event) {
    try {
      if (this.#stopped.has(event.sessionId) || !this.#store(event)) this.#lostEvents++;
    } catch (error) {
      this.#lostEvents++;
      this.#warnOnce(event?.sessionId, 'an event could not be written', error);
    }
  }

  stats() {
    return { warnings: this.#warned.size, lostEvents: this.#lostEvents };
  }

  /** Returns whether the event is now on disk. */
  #store(event) {
    const file = path.join(this.#dir, fileName(event.sessionId));
    const line = encode(event);
    if (line.length > this.#cap) return this.#refuse(event);

    let { size, torn } = this.#sizes.has(file) ? { size: this.#sizes.get(file), torn: false } : measure(file);
    this.#sizes.delete(file);
    if (size + line.length > this.#cap && size > this.#half) {
      const trim = planTrim(read(file), this.#half, event);
      if (!trim) return this.#refuse(event);
      try {
        replace(file, trim.content);
      } catch (error) {
        this.#stopped.add(event.sessionId);
        this.#warnOnce(event.sessionId, 'a trim failed, so recording has stopped', error);
        return false;
      }
      this.#lostEvents += trim.cutEvents;
      size = trim.content.length;
      torn = false;
    }
    if (size + line.length > this.#cap) return this.#refuse(event);

    if (size === 0) fs.mkdirSync(this.#dir, { recursive: true });
    const ended = append(file, torn ? Buffer.concat([Buffer.of(NEWLINE), line]) : line);
    if (ended) this.#sizes.set(file, size + line.length);
    return true;
  }

  #refuse(event) {
    this.#warnOnce(event.sessionId, 'an event did not fit under the cap');
    return false;
  }

  #warnOnce(sessionId, problem, error) {
    const warning = `session ${sessionId}: ${problem}`;
    if (this.#warned.has(warning)) return;
    this.#warned.add(warning);
    this.#log(error ? `${warning} (${error.message})` : warning);
  }
}

function encode(record) {
  return Buffer.from(`${JSON.stringify(record)}\n`);
}

function fileName(sessionId) {
  // The length limit leaves room for the suffixes in a file name, and for the other keys in a marker.
  const safe = typeof sessionId === 'string' && !/[/\\\0]/.test(sessionId) && encode(sessionId).length <= 240;
  if (!safe) throw new Error('the session id is not a safe file name');
  return `${sessionId}.ndjson`;
}

/** Whether the file ends in a fragment, and its size with the newline that such a fragment is owed. */
function measure(file) {
  try {
    return withFile(file, 'r', (fd) => {
      const { size } = fs.fstatSync(fd);
      const last = Buffer.of(NEWLINE);
      if (size > 0) fs.readSync(fd, last, 0, 1, size - 1);
      const torn = last[0] !== NEWLINE;
      return { size: torn ? size + 1 : size, torn };
    });
  } catch (error) {
    // Only a missing file is known to be empty. Guessing after any other error could break the cap.
    if (error.code === 'ENOENT') return { size: 0, torn: false };
    throw error;
  }
}

function read(file) {
  // Given a path, readFileSync in Node 20 leaks its descriptor when its fstat fails.
  return withFile(file, 'r', (fd) => fs.readFileSync(fd));
}

/** Returns whether the last newline was written too. */
function append(file, data) {
  return withFile(file, 'a', (fd) => {
    let written = 0;
    try {
      while (written < data.length) written += fs.writeSync(fd, data, written);
    } catch (error) {
      // An event that lacks only its newline gets one from the next append, so it is not lost.
      if (written < data.length - 1) throw error;
    }
    return written === data.length;
  });
}

/** The content that a trim leaves and the number of events that it cuts, or null if the file is not roomy. */
function planTrim(content, half, trigger) {
  const lines = parseLines(content);
  const header = lines[0]?.record?.type === 'session_started' ? lines.shift().bytes : Buffer.alloc(0);
  let room = half - header.length - MARKER_ROOM;
  if (room < 0) return null;

  const isMarker = ({ record }) => record?.type === 'trace_truncated';
  const seam = lines.find((line) => isMarker(line) && Number.isInteger(line.record.droppedEvents))?.record;
  const events = lines.filter((line) => line.record && !isMarker(line));
  let firstKept = events.length;
  while (firstKept > 0 && events[firstKept - 1].bytes.length <= room) room -= events[--firstKept].bytes.length;
  const cut = events.slice(0, firstKept);
  const kept = events.slice(firstKept);

  // The marker borrows a neighbour's seq and ts, so that it sorts where it stands.
  const { seq, ts } = (cut.at(-1) ?? kept[0])?.record ?? trigger;
  const marker = encode({
    type: 'trace_truncated',
    seq,
    sessionId: trigger.sessionId,
    ts,
    reason: 'size cap',
    droppedEvents: (seam?.droppedEvents ?? 0) + cut.length,
    droppedBytes: (seam?.droppedBytes ?? 0) + cut.reduce((sum, line) => sum + line.bytes.length, 0),
  });
  return { content: Buffer.concat([header, marker, ...kept.map((line) => line.bytes)]), cutEvents: cut.length };
}

/** Each line's bytes, with a newline, and the record that it holds: null for a fragment. */
function parseLines(content) {
  const texts = content.toString().split('\n');
  return texts.map((text) => {
    try {
      return { record: JSON.parse(text), bytes: Buffer.from(`${text}\n`) };
    } catch {
      return { record: null };
    }
  });
}

/** Gives the file new content in one step, so that a kill leaves either the old or the new. */
function replace(file, content) {
  const temp = `${file}.tmp`; // A fixed name: whatever a kill leaves here, the next trim removes.
  const mode = fs.statSync(file).mode & 0o777;
  removeIfPossible(temp);
  try {
    const fd = fs.openSync(temp, 'wx', mode);
    try {
      fs.writeFileSync(fd, content);
      fs.fsyncSync(fd); // Or a loss of power could keep the rename and lose the content.
    } finally {
      fs.closeSync(fd);
    }
    fs.chmodSync(temp, mode); // The umask may have taken bits away.
    fs.renameSync(temp, file);
  } catch (error) {
    removeIfPossible(temp);
    throw error;
  }
}

function removeIfPossible(file) {
  try {
    fs.unlinkSync(file);
  } catch {
    // Usually there is no such file. If there is, the next trim tries again.
  }
}

function withFile(file, flags, use) {
  const fd = fs.openSync(file, flags);
  try {
    return use(fd);
  } finally {
    fs.closeSync(fd);
  }
}

module.exports = { Sink };
