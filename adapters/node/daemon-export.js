'use strict';
// The export queue: bounded, one request at a time, no retries, loopback only.

const http = require('node:http');
const https = require('node:https');
const { encodeRequest } = require('./daemon-otlp');

const VENDOR = 'tailproof';
const MAX_RESPONSE_BYTES = 64 * 1024;

function isUsableCollector(endpoint, token) {
  if (typeof endpoint !== 'string' || typeof token !== 'string' || !/^[^\r\n]+$/.test(token)) return false;
  // Judged on the text, because the URL parser rewrites hosts and strips control characters.
  return /^https?:\/\/(127\.0\.0\.1|\[::1\])(:\d+)?(\/[^?#\s]*)?$/.test(endpoint) && URL.canParse(endpoint);
}

class Exporter {
  evicted = 0;
  exportErrors = 0;
  queue = [];
  #draining = null;

  constructor({ endpoint, token, queueSpans, batchSpans, deadlineMs }) {
    Object.assign(this, { url: new URL(endpoint), queueSpans, batchSpans, deadlineMs });
    this.headers = { 'Content-Type': 'application/json', Authorization: `Bearer ${token}` };
  }

  add(span) {
    this.queue.push(span);
    if (this.queue.length > this.queueSpans) {
      this.queue.shift();
      this.evicted += 1;
    }
    this.wake();
  }

  wake() {
    if (this.queue.length > 0) this.#draining ??= this.#drain();
  }

  discard() {
    this.queue = [];
  }

  // Sends for at most `graceMs` more, and then waits for the request in flight, which has its own deadline.
  async close(graceMs = 0) {
    const timer = setTimeout(() => this.discard(), graceMs);
    await this.#draining;
    clearTimeout(timer);
  }

  async #drain() {
    while (this.queue.length > 0) {
      const batch = this.queue.splice(0, this.batchSpans);
      await this.#post(batch).catch(() => (this.exportErrors += batch.length));
    }
    this.#draining = null;
  }

  async #post(batch) {
    const giveUp = new AbortController();
    const timer = setTimeout(() => giveUp.abort(), this.deadlineMs);
    try {
      const response = await this.send(batch, giveUp.signal);
      if (response.statusCode !== 200) throw new Error('refused');
      const text = await readBounded(response);
      if (text !== '' && Number(JSON.parse(text).partialSuccess?.rejectedSpans) > 0) throw new Error('rejected');
    } catch (error) {
      giveUp.abort(); // closes the connection
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }

  send(batch, signal) {
    return new Promise((resolve, reject) => {
      this.request({ signal, agent: false })
        .on('response', resolve)
        .on('error', reject)
        .end(JSON.stringify(encodeRequest(batch, VENDOR)));
    });
  }

  request(options) {
    const client = this.url.protocol === 'https:' ? https : http;
    return client.request(this.url, { method: 'POST', headers: this.headers, ...options });
  }
}

async function readBounded(response) {
  const chunks = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > MAX_RESPONSE_BYTES) throw new Error('the response is too large');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

module.exports = { Exporter, isUsableCollector };
