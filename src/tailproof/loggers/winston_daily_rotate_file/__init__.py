"""winston-daily-rotate-file."""

from tailproof.loggers.runtimes import node

start = node.command
