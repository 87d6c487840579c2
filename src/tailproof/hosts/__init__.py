"""The adapter's side of the protocol, for Python classes. Adapters restart often, so it imports little."""
