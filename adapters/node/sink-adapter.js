'use strict';
// tailproof check --strict -- node adapters/node/sink-adapter.js
const { serve, Refused } = require('./serve.js');
const { Sink } = require('./sink.js');

serve({
  name: 'node-sink',
  profile: 'sink',
  features: ['ledger'],
  create(dir, { maxBytes }) {
    try {
      return new Sink(dir, { maxBytes });
    } catch (error) {
      throw error instanceof RangeError ? new Refused('invalid_config') : error;
    }
  },
});
