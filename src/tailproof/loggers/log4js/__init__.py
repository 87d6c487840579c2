"""log4js's file appender."""

from tailproof.loggers.runtimes import node

start = node.command
