"""pino-roll, the rotating destination for pino."""

from tailproof.loggers.runtimes import node

start = node.command
