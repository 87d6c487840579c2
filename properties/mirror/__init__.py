"""The properties of the `mirror` profile."""
