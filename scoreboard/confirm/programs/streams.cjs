// Arguments: the package, the directory, the size and the number of backups.
"use strict";
const { once } = require("node:events");
const readline = require("node:readline");

const [name, dir, size, backups] = process.argv.slice(2);
const library = require(name);

const setups = {
  async "pino-roll"() {
    const limit = { count: Number(backups), removeOtherLogFiles: true };
    const stream = await library({ file: `${dir}/app.log`, size: `${size}b`, limit });
    await once(stream, "ready");
    return ofStream(stream);
  },
  "rotating-file-stream": () =>
    ofStream(library.createStream("app.log", { path: dir, size: `${size}B`, maxFiles: Number(backups) })),
  log4js() {
    const limits = { maxLogSize: Number(size), backups: Number(backups) };
    const file = { type: "file", filename: `${dir}/app.log`, layout: { type: "messagePassThrough" }, ...limits };
    library.configure({ appenders: { file }, categories: { default: { appenders: ["file"], level: "info" } } });
    return { log: (record) => library.getLogger().info(record), close: () => library.shutdown() };
  },
};

function ofStream(stream) {
  for (const kind of ["error", "warning"]) stream.on(kind, (error) => console.error(error.message));
  return { log: (record) => stream.write(`${record}\n`), close: () => stream.end() };
}

(async () => {
  const logger = await setups[name]();
  for await (const line of readline.createInterface({ input: process.stdin })) {
    line.split(" ").filter(Boolean).forEach(logger.log);
    console.log();
  }
  logger.close();
})();
