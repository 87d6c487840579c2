'use strict';
// The Node example, using freedoms that the rule book grants. Each argument names one. All must pass.

const fs = require('node:fs');
const http = require('node:http');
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
  'key-order': 'lines and requests have their keys reversed',
  timer: 'export starts on a timer, up to 200 ms after a span',
  'with-next': 'a lone span is not exported until another is recorded',
  'keep-alive': 'one connection carries many requests',
  chunked: 'request bodies are chunked',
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

class FreeExporter extends Exporter {
  #agent = uses('keep-alive') && new http.Agent({ keepAlive: true });
  #timer = null;

  wake() {
    if (uses('with-next') && this.queue.length < Math.min(2, this.queueSpans)) return;
    if (!uses('timer')) return super.wake();
    this.#timer ??= setTimeout(() => {
      this.#timer = null;
      super.wake();
    }, Math.min(this.deadlineMs / 2, 200));
  }

  send(batch, signal) {
    const body = JSON.stringify(reordered(encodeRequest(batch, uses('vendor') ? 'org.example' : 'tailproof')));
    return new Promise((resolve, reject) => {
      const request = this.request({ signal, agent: this.#agent }).on('response', resolve).on('error', reject);
      if (uses('chunked')) request.write(body.slice(0, 50));
      request.end(uses('chunked') ? body.slice(50) : body);
    });
  }

  async close() {
    clearTimeout(this.#timer);
    if (uses('drain')) super.wake();
    await super.close(uses('drain') ? 4.5 * this.deadlineMs : 0);
    if (this.#agent) this.#agent.destroy();
  }
}

const parts = { TraceFile: uses('async-file') || uses('replace') ? AsyncFile : SyncFile, Exporter: FreeExporter };

serve({
  ...adapter,
  name: 'free-daemon',
  features: uses('no-features') ? [] : adapter.features,
  create: (dir, config) => adapter.create(dir, config, parts),
});
