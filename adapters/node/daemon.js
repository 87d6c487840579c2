'use strict';
// A tracer that keeps the rules of spec/daemon.md. It decides what is recorded; its parts store and send it.

const crypto = require('node:crypto');
const path = require('node:path');
const { Exporter, isUsableCollector } = require('./daemon-export');
const { TraceFile } = require('./daemon-file');
const { isMetadata } = require('./daemon-schema');
const { Refused } = require('./serve');

const DEFAULTS = {
  daemonWide: false, ringSpans: 512, maxBytes: 1_048_576, queueSpans: 256, batchSpans: 64, deadlineMs: 1000,
};
const LIVE_UNDER_SETTING = ['session.turn', 'session.llm'];

const randomHex = (bytes) => crypto.randomBytes(bytes).toString('hex');

class Tracer {
  optedIn = new Set();
  #openTelemetry = false;
  #closed = false;
  #ring = [];
  #evicted = 0;
  #invalid = 0;
  #openTurns = new Map();
  #salt = randomHex(16);

  constructor(dir, config = {}, parts = { TraceFile, Exporter }) {
    this.config = { ...DEFAULTS, ...config };
    const { endpoint, token, maxBytes } = this.config;
    if (endpoint !== undefined && !isUsableCollector(endpoint, token)) throw new Refused('invalid_config');
    this.file = new parts.TraceFile(path.join(dir, 'trace.jsonl'), maxBytes);
    this.exporter = endpoint === undefined ? null : new parts.Exporter(this.config);
  }

  get enabled() {
    return this.config.daemonWide || this.optedIn.size > 0;
  }

  setOpenTelemetry(on) {
    this.#openTelemetry = on;
    if (!on) this.exporter?.discard();
  }

  // Returns the function that ends the span. Only its first call counts.
  start(name, metadata, operation) {
    if (!this.enabled && !(this.#openTelemetry && LIVE_UNDER_SETTING.includes(name))) return () => {};
    const startedAt = Date.now();
    const began = performance.now();
    const ids = this.#correlate(metadata);
    const { turnId } = metadata;
    if (name === 'session.turn' && turnId !== undefined) this.#openTurns.set(turnId, ids);

    let ended = false;
    return (status, moreMetadata) => {
      if (ended) return;
      ended = true;
      if (this.#openTurns.get(turnId) === ids) this.#openTurns.delete(turnId);
      const durationMs = Math.round((performance.now() - began) * 1000) / 1000;
      this.#record({ name, metadata: { ...metadata, ...moreMetadata }, operation, ...ids, startedAt, durationMs, status });
    };
  }

  emit({ name, metadata, operation, status }) {
    this.start(name, metadata, operation)(status);
  }

  recordSample({ name, metadata, durationMs, status }) {
    const startedAt = Math.round(Date.now() - durationMs);
    this.#record({ name, metadata, ...this.#correlate(metadata), startedAt, durationMs, status });
  }

  #correlate({ sessionId, turnId }) {
    const spanId = randomHex(8);
    const turn = this.#openTurns.get(turnId);
    if (turn) return { traceId: turn.traceId, spanId, parentSpanId: turn.spanId };
    if (typeof sessionId !== 'string') return { traceId: randomHex(16), spanId };
    // A hash, because a table of sessions would grow for as long as the daemon runs.
    return { traceId: crypto.createHmac('sha256', this.#salt).update(sessionId).digest('hex').slice(0, 32), spanId };
  }

  #record(span) {
    if (this.#closed || !(this.enabled || this.#openTelemetry)) return;
    if (!isMetadata(span.metadata)) {
      this.#invalid += 1;
      return;
    }
    this.#ring.push(span);
    if (this.#ring.length > this.config.ringSpans) {
      this.#ring.shift();
      this.#evicted += 1;
    }
    this.file.append(span);
    if (this.#openTelemetry) this.exporter?.add(span);
  }

  stats({ sessionId, limit = Infinity } = {}) {
    const spans = this.#ring.filter((span) => sessionId === undefined || span.metadata.sessionId === sessionId);
    return {
      enabled: this.enabled,
      openTelemetry: this.#openTelemetry,
      exporter: this.exporter ? 'loopback' : 'off',
      dropped: this.#evicted + this.#invalid + (this.exporter?.evicted ?? 0),
      exportErrors: this.exporter?.exportErrors ?? 0,
      writeErrors: this.file.writeErrors,
      spans: spans.slice(-limit),
      lostEvents: this.#invalid + this.file.writeErrors + this.file.wiped,
    };
  }

  async flush() {
    await this.file.flush();
  }

  async close() {
    this.#closed = true;
    await Promise.all([this.file.close(), this.exporter?.close()]);
  }
}

module.exports = { Tracer };
