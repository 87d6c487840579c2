// The protocol loop for Node loggers: node serve.cjs SETUP ADAPTER PACKAGE...
//
// ADAPTER exports open({ dir, ...config, variants, report }, ...packages), which may be async. It
// returns { emit, close } and, if the logger has them, flush and reopen. It hands each failure to report(error).
"use strict";

const [setup, adapter, ...paths] = process.argv.slice(2);
const { hello, limits, variants } = JSON.parse(setup);
const open = require(adapter);
// By name, from the folder where each was found, so that its "exports" apply.
const nameOf = (path) => path.match(/(@[^/]+\/)?[^/]+$/)[0];
const packages = paths.map((path) => require("node:module").createRequire(`${path}.js`)(nameOf(path)));

let logger;
let errors = new Set(); // a logger may announce one error on several channels

const within = (value, least, most) => Number.isInteger(value) && least <= value && value <= most;
const accepts = ({ maxBytes, keep }) =>
  within(maxBytes, limits.minBytes, limits.maxBytes) && within(keep, limits.minKeep, limits.maxKeep);

const operations = {
  hello: () => hello,
  async open({ dir, config }) {
    if (hello.profile === "rotating" && !accepts(config)) return { ok: false, refused: "invalid_config" };
    const own = (errors = new Set());
    logger = await open({ dir, ...config, variants, report: (error) => own.add(error) }, ...packages);
  },
  emit({ events }) {
    for (const event of events) logger.emit(event);
  },
  async flush() {
    const succeeded = await logger.flush?.();
    if (hello.profile === "exporter") return { succeeded };
  },
  async reopen() {
    if (!hello.features.includes("reopen")) return { ok: false, refused: "unsupported" };
    await logger.reopen();
  },
  stats: () => ({ stats: { errors: errors.size } }),
  async close() {
    await logger.close();
  },
};

async function answer(request) {
  if (!Object.hasOwn(operations, request.op)) return { ok: false, refused: "unsupported" };
  try {
    return { ok: true, ...(await operations[request.op](request)) };
  } catch (error) {
    return { ok: false, threw: String(error) };
  }
}

async function serve() {
  let partial = "";
  // Not readline, which would also split at U+2028 inside a record.
  for await (const chunk of process.stdin.setEncoding("utf8")) {
    const lines = (partial + chunk).split("\n");
    partial = lines.pop();
    for (const line of lines) {
      const request = JSON.parse(line);
      process.stdout.write(JSON.stringify({ id: request.id, ...(await answer(request)) }) + "\n");
    }
  }
}

serve();
