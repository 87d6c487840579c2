'use strict';
// The closed schema of spans and samples. Whatever fails it is never recorded.

const ROLES = [
  'main', 'plan', 'subagent', 'compaction', 'dream', 'aside', 'small', 'permissionReviewer',
  'memoryExtractor', 'memoryAssistant', 'memoryConsolidator', 'title', 'summary', 'workflow',
];
const SAMPLE_NAMES = ['client.command', 'client.event', 'tui.frame'];
const STATUSES = ['ok', 'error', 'cancelled'];
const DAY_MS = 86_400_000;

const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);
const isCount = (value) => Number.isSafeInteger(value) && value >= 0;
const isId = (prefix) => {
  const form = new RegExp(`^${prefix}_[0-9A-HJKMNP-TV-Z]{26}$`);
  return (value) => typeof value === 'string' && form.test(value);
};

// For each key, its test and its OTLP attribute. A leading dot stands for the vendor prefix.
const METADATA = new Map([
  ['sessionId', { valid: isId('ses'), attribute: 'session.id' }],
  ['turnId', { valid: isId('trn'), attribute: '.turn.id' }],
  ['commandId', { valid: isId('cmd'), attribute: '.command.id' }],
  ['role', { valid: (value) => ROLES.includes(value), attribute: '.role' }],
  ['seq', { valid: isCount, attribute: '.event.seq' }],
  ['attempt', { valid: isCount, attribute: '.attempt' }],
  ['inputTokens', { valid: isCount, attribute: 'gen_ai.usage.input_tokens' }],
  ['outputTokens', { valid: isCount, attribute: 'gen_ai.usage.output_tokens' }],
  ['cacheReadTokens', { valid: isCount, attribute: '.usage.cache_read_tokens' }],
  ['cacheWriteTokens', { valid: isCount, attribute: '.usage.cache_write_tokens' }],
  ['firstTokenMs', { valid: isCount, attribute: '.first_token_ms' }],
  ['cols', { valid: isCount, attribute: '.tui.cols' }],
  ['rows', { valid: isCount, attribute: '.tui.rows' }],
  ['backlog', { valid: isCount, attribute: '.queue.backlog' }],
]);

function isMetadata(metadata) {
  return isObject(metadata) && Object.entries(metadata).every(([key, value]) => METADATA.get(key)?.valid(value));
}

function isSample(sample) {
  return (
    isObject(sample) &&
    Object.keys(sample).length === 4 &&
    SAMPLE_NAMES.includes(sample.name) &&
    isMetadata(sample.metadata) &&
    typeof sample.durationMs === 'number' &&
    sample.durationMs >= 0 &&
    sample.durationMs <= DAY_MS &&
    STATUSES.includes(sample.status)
  );
}

module.exports = { METADATA, isMetadata, isObject, isSample };
