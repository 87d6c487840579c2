"use strict";
const { finished } = require("node:stream/promises");

module.exports = ({ dir, maxBytes, keep, variants, report }, { createStream }) => {
  const stream = createStream("app.log", {
    path: dir,
    size: `${maxBytes}B`,
    [variants.includes("classical") ? "rotate" : "maxFiles"]: keep - 1,
    ...(variants.includes("gzip") && { compress: "gzip" }),
  });
  stream.on("error", report).on("warning", report);
  return {
    emit: (event) => stream.write(`${event}\n`),
    // An error has been reported by its event. The stream itself throws none at its caller.
    close: () => finished(stream.end()).catch(() => {}),
  };
};
