"""The properties of the `rotating` profile."""
