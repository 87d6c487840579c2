"""The one error that users see."""


class NoVerdict(Exception):
    """Nothing can be judged: bad input, or an adapter that breaks the protocol. Exit status 2."""
