"use strict";
const path = require("node:path");
const { promisify } = require("node:util");

// It prints its failures on stderr, and has no other channel.
module.exports = ({ dir, maxBytes, keep, variants }, log4js) => {
  const file = {
    type: "file",
    filename: path.join(dir, "app.log"),
    maxLogSize: maxBytes,
    backups: keep - 1,
    compress: variants.includes("gzip"),
    layout: { type: "messagePassThrough" },
  };
  log4js.configure({ appenders: { file }, categories: { default: { appenders: ["file"], level: "info" } } });
  const logger = log4js.getLogger();
  return {
    emit: (event) => logger.info(event),
    reopen: () => process.emit("SIGHUP"),
    close: promisify(log4js.shutdown),
  };
};
