'use strict';
// tailproof check --strict -- node adapters/node/mirror-adapter.js
const { serve, Refused } = require('./serve.js');
const { Mirror } = require('./mirror.js');

serve({
  name: 'node-mirror',
  profile: 'mirror',
  features: ['ledger'],
  create(dir, { maxFileBytes, maxQueuedBytes }) {
    try {
      return new Mirror(dir, { maxFileBytes, maxQueuedBytes });
    } catch (error) {
      throw error instanceof RangeError ? new Refused('invalid_config') : error;
    }
  },
});
