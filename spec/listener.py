"""The one way in which anything follows a history: observers, hazards, sweeps and reports."""

import re
from typing import get_args

from tailproof.spec.history import Record, Tampered


def _method_name(kind: type) -> str:
    return "on" + re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), kind.__name__)


METHOD_NAMES: dict[type, str] = {kind: _method_name(kind) for kind in get_args(Record)}
METHOD_NAMES[Tampered] = "on_placed"  # it is a kind of `Placed`


class Listener:
    """Hands each record to the method named after its class: a `PowerLost` goes to `on_power_lost`."""

    def __init_subclass__(cls) -> None:
        """A misspelt method would never be called, and nothing else would reveal that."""
        super().__init_subclass__()
        for name in vars(cls):
            if name.startswith("on_") and name not in METHOD_NAMES.values():
                raise TypeError(f"{cls.__name__}.{name} is named after no kind of record")

    def see(self, record: Record) -> None:
        getattr(self, METHOD_NAMES[type(record)], self.otherwise)(record)

    def otherwise(self, record: Record) -> None:
        """Receives the records for which the class has no method."""
