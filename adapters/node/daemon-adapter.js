'use strict';
// Run with: tailproof check -- node adapters/node/daemon-adapter.js

const { Daemon, parseFlags } = require('./daemon-control');
const { serve } = require('./serve');

const enders = new Map(); // by span handle; kept after the end, because a handle may be ended again

const adapter = {
  name: 'node-daemon',
  profile: 'daemon',
  features: ['ledger', 'limits', 'control', 'flags'],
  create(dir, config, parts) {
    enders.clear();
    return new Daemon(dir, config, parts);
  },
  ops: {
    start(daemon, { span, name, metadata, operation }) {
      enders.set(span, daemon.start(name, metadata, operation));
    },
    // A span has no place for the request's `error`: its status says all that may be said.
    end: (_, { span, status, metadata }) => enders.get(span)(status, metadata),
    setting: (daemon, { openTelemetry }) => daemon.setOpenTelemetry(openTelemetry),
    connect: (daemon, { conn, kind }) => daemon.connect(conn, kind),
    disconnect: (daemon, { conn }) => daemon.disconnect(conn),
    command: (daemon, { conn, command }) => ({ result: daemon.command(conn, command) }),
    flags: (_, { argv, env }) => parseFlags(argv, env),
  },
};

if (require.main === module) serve(adapter);

module.exports = { adapter };
