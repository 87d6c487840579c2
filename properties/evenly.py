"""A Hypothesis backend that draws each choice evenly, and each example afresh.

Hypothesis's own backend follows most examples with up to five near copies. Where an example takes
tens of milliseconds, the time is better spent on a new one. Failures still shrink as usual.
"""

from collections.abc import Callable
from random import Random
from typing import Any

from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, PrimitiveProvider

NAME = "tailproof-evenly"
WIDEST_RANGE = 2**32


def backend(seed: int) -> str:
    """Register the backend with this seed, and return its name for `settings`."""
    random = Random(seed)

    def unsupported(kind: str) -> Callable[..., Any]:
        def draw(*_: object, **__: object) -> Any:
            raise NotImplementedError(f"machines draw sizes and shapes, not {kind}: use sampled_from")

        return draw

    class Evenly(PrimitiveProvider):
        def draw_boolean(self, p: float = 0.5) -> bool:
            return random.random() < p

        def draw_integer(
            self, min_value: int | None = None, max_value: int | None = None, **_: object
        ) -> int:
            low = min_value if min_value is not None else (max_value or 0) - WIDEST_RANGE
            return random.randint(low, max_value if max_value is not None else max(low, 0) + WIDEST_RANGE)

        draw_float, draw_string, draw_bytes = map(unsupported, ("floats", "text", "bytes"))

    AVAILABLE_PROVIDERS[NAME] = Evenly
    return NAME
