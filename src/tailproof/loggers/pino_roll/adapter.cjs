"use strict";
const { once } = require("node:events");
const path = require("node:path");

module.exports = async ({ dir, maxBytes, keep, report }, build) => {
  const limit = { count: keep - 1, removeOtherLogFiles: true };
  const stream = await build({ file: path.join(dir, "app.log"), size: `${maxBytes}b`, limit });
  stream.on("error", report);
  await once(stream, "ready"); // as pino's transport does before it writes
  return {
    emit: (event) => stream.write(`${event}\n`),
    reopen: () => stream.reopen(),
    close() {
      stream.end();
      return once(stream, "close");
    },
  };
};
