"""What the loggers of one language share: how an adapter is built and started, and its protocol loop."""
