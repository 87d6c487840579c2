// The adapter for winston's File transport.
"use strict";
const path = require("node:path");

// Resolves as a script in the current directory would, and so also by NODE_PATH.
const requireHere = require("node:module").createRequire(path.resolve("adapter.js"));
try {
  requireHere.resolve("winston");
} catch {
  console.error("winston is not found from this directory or by NODE_PATH. Run: npm install winston");
  process.exit(2);
}
const winston = requireHere("winston");

// lib/winston/transports/file.js: a new file is begun after the record that reaches `maxsize`, as app1.log,
// app2.log and so on, and `maxFiles` limits their number. The README, "Awaiting logs to be written": 'finish'
// follows end() "when all logs have flushed", and failures are 'error' events. Nothing says that one is final.
const declares = {
  files: ["app*.log"],
  cap: "one-record",
  oversize: "whole",
  onFault: { write: "drop", rotate: "drop" },
};

let logger;
let errors = new Set(); // the logger repeats its transport's errors

const operations = {
  hello: () => ({ name: `winston ${winston.version}`, profile: "rotating", features: [], declares }),
  open({ dir, config: { maxBytes, keep } }) {
    if (![maxBytes, keep].every((limit) => Number.isInteger(limit) && limit > 0)) {
      return { ok: false, refused: "invalid_config" };
    }
    const own = (errors = new Set());
    const filename = path.join(dir, "app.log");
    const file = new winston.transports.File({ filename, maxsize: maxBytes, maxFiles: keep });
    logger = winston.createLogger({ format: winston.format.printf((info) => info.message), transports: [file] });
    for (const source of [logger, file]) source.on("error", (error) => own.add(error));
  },
  emit({ events }) {
    for (const event of events) logger.info(event);
  },
  flush() {},
  stats: () => ({ stats: { errors: errors.size } }),
  close: () =>
    new Promise((resolve) => {
      logger.once("finish", () => resolve());
      logger.end();
    }),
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
