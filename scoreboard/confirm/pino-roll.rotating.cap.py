"""pino-roll counts bytes after each write, and one write holds many records of a burst."""

from driven import node, overfill

overfill(lambda directory: node("pino-roll", directory))
