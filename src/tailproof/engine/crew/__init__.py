"""Several writers of one implementation in one directory, for the hazard `peers`.

`crew` says what such writers offer, and `processes` and `simulated` provide them. `turns` runs them
one at a time.
"""

from tailproof.engine.crew.crew import Crew

__all__ = ["Crew"]
