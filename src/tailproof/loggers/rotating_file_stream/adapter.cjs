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
    close: () => finished(stream.end()),
  };
};
