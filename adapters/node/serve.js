'use strict';
// The adapter's side of spec/protocol.md: one JSON request per line on stdin, one reply per line on stdout.

/** Throw this to turn a request down with one of the protocol's codes, such as `invalid_config`. */
class Refused extends Error {
  constructor(code) {
    super(code);
    this.code = code;
  }
}

// Not readline: some versions of it also split at U+2028, which JSON allows inside a string.
async function* lines(stream) {
  let unfinished = '';
  for await (const chunk of stream.setEncoding('utf8')) {
    const parts = chunk.split('\n');
    parts[0] = unfinished + parts[0];
    unfinished = parts.pop();
    yield* parts;
  }
  if (unfinished) yield unfinished;
}

/**
 * Serves requests until stdin ends.
 *
 * `create(dir, config)` returns a writer with `emit(event)`, `stats()` and, optionally, `flush()` and `close()`.
 * `ops` maps further ops to handlers `(writer, request) => fields of the reply`. Any of these may be async.
 */
async function serve({ name, profile, features = [], create, ops = {} }) {
  let current; // Kept after `close`, because `stats` and `emit` may still follow.
  const handlers = {
    hello: () => ({ name, profile, features }),
    async open(_, { dir, config = {} }) {
      current = await create(dir, config);
    },
    async emit(writer, { events }) {
      // One burst: every event is handed in before anything is awaited.
      await Promise.all(events.map((event) => writer.emit(event)));
    },
    async flush(writer) {
      await writer.flush?.();
    },
    async close(writer) {
      await writer.close?.();
    },
    stats: async (writer) => ({ stats: await writer.stats() }),
    ...ops,
  };

  async function answer(request) {
    try {
      if (!Object.hasOwn(handlers, request.op)) throw new Refused('unsupported');
      return { ...(await handlers[request.op](current, request)), ok: true };
    } catch (error) {
      return error instanceof Refused ? { ok: false, refused: error.code } : { ok: false, threw: String(error) };
    }
  }

  for await (const line of lines(process.stdin)) {
    const request = parse(line);
    const reply = JSON.stringify({ ...(await answer(request)), id: request.id });
    await new Promise((written) => process.stdout.write(`${reply}\n`, written));
  }
  process.exit(0); // A writer's timers or sockets must not keep the adapter alive.
}

function parse(line) {
  try {
    const request = JSON.parse(line);
    if (Number.isInteger(request.id)) return request;
  } catch {
    // Reported below.
  }
  console.error(`not a JSON request with an integer id: ${line.slice(0, 80)}`);
  return process.exit(2);
}

module.exports = { serve, Refused };
