"""The properties of the `sink` profile."""
