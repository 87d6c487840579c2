'use strict';
// What users can do to a tracer: connect, give commands, keep the setting, and pass flags.

const fs = require('node:fs');
const path = require('node:path');
const { Tracer } = require('./daemon');
const { METADATA, isObject, isSample } = require('./daemon-schema');
const { Refused } = require('./serve');

const MAX_QUERY_LIMIT = 512;
const FLAGS = new Map([['--trace', true], ['--trace=true', true], ['--no-trace', false], ['--trace=false', false]]);

function ensure(condition, code) {
  if (!condition) throw new Refused(code);
}

class Daemon extends Tracer {
  #kinds = new Map();

  constructor(dir, config, parts) {
    super(dir, config, parts);
    // The file's existence is the setting, so a kill cannot leave it half written.
    this.consentPath = path.join(dir, 'open-telemetry-on');
    super.setOpenTelemetry(fs.existsSync(this.consentPath));
  }

  setOpenTelemetry(on) {
    super.setOpenTelemetry(on);
    try {
      if (on) fs.writeFileSync(this.consentPath, '', { mode: 0o600 });
      else fs.unlinkSync(this.consentPath);
    } catch {
      // Already off, or the disk refuses. The setting holds for this instance all the same.
    }
  }

  connect(conn, kind) {
    this.#kinds.set(conn, kind);
  }

  disconnect(conn) {
    this.#kinds.delete(conn);
    this.optedIn.delete(conn);
  }

  command(conn, command) {
    const kind = this.#kinds.get(conn);
    ensure(kind !== undefined, 'forbidden');
    switch (isObject(command) && command.type) {
      case 'trace.configure':
        ensure(kind === 'local', 'forbidden');
        ensure(typeof command.enabled === 'boolean', 'invalid_command');
        if (command.enabled) this.optedIn.add(conn);
        else this.optedIn.delete(conn);
        return undefined;
      case 'trace.record':
        ensure(this.optedIn.has(conn), 'forbidden');
        ensure(isSample(command.sample), 'invalid_command');
        return this.recordSample(command.sample);
      case 'trace.query': {
        const { sessionId, limit = MAX_QUERY_LIMIT } = command;
        ensure(Number.isInteger(limit) && limit >= 1 && limit <= MAX_QUERY_LIMIT, 'invalid_command');
        ensure(sessionId === undefined || METADATA.get('sessionId').valid(sessionId), 'invalid_command');
        return this.stats(command);
      }
      case 'settings.set':
        ensure(kind !== 'remote-read-only', 'forbidden');
        ensure(typeof command.experimental?.openTelemetry === 'boolean', 'invalid_command');
        return this.setOpenTelemetry(command.experimental.openTelemetry);
      default:
        throw new Refused('invalid_command');
    }
  }
}

function parseFlags(argv, env) {
  const end = argv.includes('--') ? argv.indexOf('--') : argv.length;
  const ours = argv.slice(0, end);
  return {
    trace: FLAGS.get(ours.findLast((arg) => FLAGS.has(arg))) ?? env === '1',
    rest: [...ours.filter((arg) => !FLAGS.has(arg)), ...argv.slice(end)],
  };
}

module.exports = { Daemon, parseFlags };
