'use strict';
// Spans as the body of an OTLP/HTTP JSON request.

const { METADATA } = require('./daemon-schema');

const KINDS = { 'session.llm': 3, 'client.command': 3, 'daemon.command': 2 };
const STATUS_CODES = { cancelled: 0, ok: 1, error: 2 };

const nanoseconds = (ms) => BigInt(Math.round(ms * 1000)) * 1000n;
const attribute = (key, value) => ({
  key,
  value: typeof value === 'number' ? { intValue: String(value) } : { stringValue: value },
});

function encodeSpan(span, vendor) {
  const attributes = Object.entries(span.metadata).map(([key, value]) => {
    const name = METADATA.get(key).attribute;
    return attribute(name.startsWith('.') ? vendor + name : name, value);
  });
  if (span.operation !== undefined) attributes.push(attribute(`${vendor}.operation`, span.operation));
  const start = nanoseconds(span.startedAt);
  return {
    traceId: span.traceId,
    spanId: span.spanId,
    parentSpanId: span.parentSpanId,
    name: span.name,
    kind: KINDS[span.name] ?? 1,
    startTimeUnixNano: String(start),
    endTimeUnixNano: String(start + nanoseconds(span.durationMs)),
    attributes,
    status: { code: STATUS_CODES[span.status] },
  };
}

function encodeRequest(spans, vendor) {
  const resource = { attributes: [attribute('service.name', vendor)] };
  const scopeSpans = [{ scope: { name: `${vendor}.tracing` }, spans: spans.map((span) => encodeSpan(span, vendor)) }];
  return { resourceSpans: [{ resource, scopeSpans }] };
}

module.exports = { encodeRequest };
