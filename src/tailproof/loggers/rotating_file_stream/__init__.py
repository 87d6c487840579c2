"""rotating-file-stream."""

from tailproof.loggers.runtimes import node

start = node.command
