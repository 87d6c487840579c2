"use strict";
const path = require("node:path");

module.exports = ({ dir, maxBytes, keep, variants, report }, winston) => {
  const file = new winston.transports.File({
    filename: path.join(dir, "app.log"),
    maxsize: maxBytes,
    maxFiles: keep,
    zippedArchive: variants.includes("gzip"),
  });
  const logger = winston.createLogger({ format: winston.format.printf((info) => info.message), transports: [file] });
  for (const source of [logger, file]) source.on("error", report);
  return {
    emit: (event) => logger.info(event),
    close: () =>
      new Promise((resolve) => {
        logger.once("finish", resolve);
        logger.end();
      }),
  };
};
