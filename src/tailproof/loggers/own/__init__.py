"""Reads a logging set-up that the user brings."""
