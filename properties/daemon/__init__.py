"""The properties of the `daemon` profile."""
