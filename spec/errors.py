"""The errors that users see."""


class NoVerdict(Exception):
    """Nothing can be judged: bad input, or an adapter that breaks the protocol. Exit status 2."""


class ScenarioTooLarge(NoVerdict):
    """A scenario hands in more bytes than its profile allows."""
