"""logback looks at the size only now and then, so a burst takes a file far past it."""

from driven import logback, overfill

overfill(logback)
