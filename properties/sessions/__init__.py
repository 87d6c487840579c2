"""The properties of the `rotating` profile with sessions."""
