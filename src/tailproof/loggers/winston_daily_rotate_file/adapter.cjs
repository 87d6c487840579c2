"use strict";

module.exports = ({ dir, keep, maxAgeMs, variants, report }, DailyRotateFile, winston) => {
  const file = new DailyRotateFile({
    dirname: dir,
    filename: "app-%DATE%.log",
    maxFiles: variants.includes("age") ? `${Math.ceil((maxAgeMs ?? 1) / 86_400_000)}d` : keep,
    zippedArchive: variants.includes("gzip"),
  });
  const logger = winston.createLogger({ format: winston.format.printf((info) => info.message), transports: [file] });
  for (const source of [logger, file]) source.on("error", report);
  return {
    emit: (event) => logger.info(event),
    close: async () => {
      await new Promise((resolve) => logger.once("finish", resolve).end());
      await new Promise((resolve) => file.logStream.end(resolve)); // the logger's `finish` does not wait for that
    },
  };
};
