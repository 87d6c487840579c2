"""Fault injectors and the faulty collector."""
