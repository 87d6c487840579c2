'use strict';
// The Node example, using freedoms that the rule book grants. Each argument names one. All must pass.

const fs = require('node:fs');
const http = require('node:http');
const zlib = require('node:zlib');
const { adapter } = require('../../adapters/node/daemon-adapter');
const { Exporter } = require('../../adapters/node/daemon-export');
const { TraceFile } = require('../../adapters/node/daemon-file');
const { encodeRequest } = require('../../adapters/node/daemon-otlp');
const { serve } = require('../../adapters/node/serve');

const { O_APPEND, O_CREAT, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_RDWR } = fs.constants;
const OPEN = O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK;

const FREEDOMS = {
  'no-features': 'the limits are fixed, and there is no control, no flags and no ledger',
  'async-file': 'lines are written in the background, and a short write is resumed',
  replace: 'as async-file, and a full file is unlinked and made anew',
  buffered: 'lines wait for flush or a timer and share a write; the file stays open; a reset renames an empty file',
  'key-order': 'lines and requests have their keys reversed',
  timer: 'export starts 30 ms after a span',
  'slow-timer': 'export starts four deadlines after a span',
  'with-next': 'a lone span is not exported until another is recorded',
  'keep-alive': 'one connection carries many requests',
  chunked: 'request bodies are chunked',
  fetch: 'requests are made by fetch, and compressed',
  abandon: 'the request in flight is given up with the queue, and both are counted',
  vendor: 'another vendor prefix',
  drain: 'close sends the queue for four and a half deadlines, and waits for the last request',
};
const chosen = process.argv.slice(2);
const uses = (freedom) => chosen.includes(freedom);
if (!chosen.every((each) => each in FREEDOMS)) throw new Error(`freedoms: ${Object.keys(FREEDOMS).join(' ')}`);

function reordered(value) {
  if (!uses('key-order') || typeof value !== 'object') return value;
  if (Array.isArray(value)) return value.map(reordered);
  return Object.fromEntries(Object.entries(value).reverse().map(([key, item]) => [key, reordered(item)]));
}

class SyncFile extends TraceFile {
  append(span) {
    super.append(reordered(span));
  }
}

class AsyncFile extends TraceFile {
  #done = Promise.resolve();
  #stored = 0;

  append(span) {
    const line = Buffer.from(JSON.stringify(reordered(span)) + '\n');
    this.#done = this.#done.then(() => this.#write(line)).catch(() => (this.writeErrors += 1));
  }

  flush() {
    return this.#done;
  }

  async #write(line) {
    if (line.length > this.maxBytes) throw new RangeError('larger than the cap');
    let file = await fs.promises.open(this.path, OPEN, 0o600);
    try {
      const found = await file.stat();
      if (!found.isFile() || found.nlink !== 1) throw new Error('not a plain file');
      if ((found.mode & 0o777) !== 0o600) await file.chmod(0o600);
      const torn = found.size > 0 && (await file.read(Buffer.alloc(1), 0, 1, found.size - 1)).buffer[0] !== 0x0a;
      const full = found.size + torn + line.length > this.maxBytes;
      if (full) {
        await (uses('replace') ? fs.promises.unlink(this.path) : file.truncate(0));
        this.wiped += this.#stored;
        this.#stored = 0;
      }
      if (full && uses('replace')) {
        await file.close();
        file = await fs.promises.open(this.path, OPEN | O_EXCL, 0o600);
      }
      if (torn && !full) await file.appendFile('\n');
      await file.appendFile(line);
      this.#stored += 1;
    } finally {
      await file.close();
    }
  }
}

class BufferedFile extends TraceFile {
  #lines = [];
  #timer = null;
  #fd = null;
  #stored = 0;

  append(span) {
    const line = Buffer.from(JSON.stringify(reordered(span)) + '\n');
    if (line.length > this.maxBytes) this.writeErrors += 1;
    else this.#lines.push(line);
    this.#timer ??= setTimeout(() => this.flush(), 40);
  }

  flush() {
    clearTimeout(this.#timer);
    this.#timer = null;
    while (this.#lines.length > 0) {
      try {
        this.#writeWhatFits();
      } catch {
        this.#lines.shift();
        this.writeErrors += 1;
        this.#release();
      }
    }
  }

  close() {
    this.flush();
    this.#release();
  }

  #release() {
    if (this.#fd !== null) fs.closeSync(this.#fd);
    this.#fd = null;
  }

  #writeWhatFits() {
    this.#fd ??= fs.openSync(this.path, OPEN, 0o600);
    const found = fs.fstatSync(this.#fd);
    if (!found.isFile() || found.nlink !== 1) throw new Error('not a plain file');
    if ((found.mode & 0o777) !== 0o600) fs.fchmodSync(this.#fd, 0o600);
    const tail = Buffer.alloc(Math.min(found.size, 4096));
    fs.readSync(this.#fd, tail, 0, tail.length, found.size - tail.length);
    const whole = found.size - tail.length + tail.lastIndexOf('\n') + 1;
    if (whole < found.size) fs.ftruncateSync(this.#fd, whole); // a fragment is removed, not ended

    let size = whole;
    const fitting = this.#lines.filter((line) => (size += line.length) <= this.maxBytes);
    if (fitting.length === 0) return this.#reset();
    let written = fs.writeSync(this.#fd, Buffer.concat(fitting));
    for (const line of fitting) {
      if ((written -= line.length) < 0) throw new Error('short write');
      this.#lines.shift();
      this.#stored += 1;
    }
  }

  #reset() {
    fs.writeFileSync(`${this.path}.new`, '', { mode: 0o600 });
    fs.renameSync(`${this.path}.new`, this.path);
    this.#release();
    this.wiped += this.#stored;
    this.#stored = 0;
  }
}

class FreeExporter extends Exporter {
  #agent = uses('keep-alive') && new http.Agent({ keepAlive: true });
  #timer = null;
  #abandon = null;

  wake() {
    if (uses('with-next') && this.queue.length < Math.min(2, this.queueSpans)) return;
    if (!uses('timer') && !uses('slow-timer')) return super.wake();
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      super.wake();
    }, uses('timer') ? 30 : 4 * this.deadlineMs);
  }

  discard() {
    if (uses('abandon')) {
      this.evicted += this.queue.length;
      this.#abandon?.abort();
    }
    super.discard();
  }

  send(batch, deadline) {
    const abandon = (this.#abandon = new AbortController());
    deadline.addEventListener('abort', () => abandon.abort());
    const { signal } = abandon;
    const body = JSON.stringify(reordered(encodeRequest(batch, uses('vendor') ? 'org.example' : 'tailproof')));
    if (uses('fetch')) return this.#fetch(body, signal);
    return new Promise((resolve, reject) => {
      const request = this.request({ signal, agent: this.#agent }).on('response', resolve).on('error', reject);
      if (uses('chunked')) request.write(body.slice(0, 50));
      request.end(uses('chunked') ? body.slice(50) : body);
    });
  }

  async #fetch(text, signal) {
    const headers = { ...this.headers, 'Content-Encoding': 'gzip' };
    const body = zlib.gzipSync(text);
    const response = await fetch(this.url, { method: 'POST', headers, body, signal, redirect: 'manual' });
    return { statusCode: response.status, [Symbol.asyncIterator]: () => response.body.values() };
  }

  async close() {
    clearTimeout(this.#timer);
    if (uses('drain')) super.wake();
    await super.close(uses('drain') ? 4.5 * this.deadlineMs : 0);
    if (this.#agent) this.#agent.destroy();
  }
}

const File = uses('buffered') ? BufferedFile : uses('async-file') || uses('replace') ? AsyncFile : SyncFile;
const parts = { TraceFile: File, Exporter: FreeExporter };

serve({
  ...adapter,
  name: 'free-daemon',
  features: uses('no-features') ? [] : adapter.features,
  create: (dir, config) => adapter.create(dir, config, parts),
});
