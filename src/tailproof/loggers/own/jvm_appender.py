"""One appender of logback or Log4j 2 that writes a file, and the settings by which it is redirected."""

import re
from collections.abc import Mapping
from typing import NamedTuple
from xml.etree.ElementTree import Element

from tailproof.hosts.host import Json
from tailproof.loggers.own import name_patterns
from tailproof.loggers.own.output import Limit, Output
from tailproof.loggers.own.xml_tree import Setting, setting
from tailproof.spec.rules.rotating.periods import DAY, UNITS

_BYTES = re.compile(r"(?i)([0-9]+(?:[.,][0-9]+)?)\s*([kmgt]?)(b?s?)")


class Scaled(NamedTuple):
    """A limit in the config. It is written as `form`, with the number of `unit`s plus `offset`."""

    place: Setting
    limit: Limit
    value: int
    offset: int = 0
    unit: int = 1
    form: str = "{}"


class Appender:
    """`values` has what the library makes of each text that names a property."""

    def __init__(self, element: Element, library: str, declares: Json, values: Mapping[str, str]) -> None:
        self.element, self._values = element, values
        declares = declares | {"cap": "none", "retention": "none"}  # until a setting says otherwise
        self.output = Output(self.value(element, "name"), library, declares, [])
        self.paths: list[tuple[Setting, str, str]] = []  # each with its folder, and the rest
        self.scaled: list[Scaled] = []

    def value(self, element: Element | None, name: str, default: str = "") -> str:
        place = setting(element, name)
        return self._values.get(place.text, place.text) if place else default

    def cannot_scale(self, why: str) -> None:
        self.output.unscalable = self.output.unscalable or f"{self.output.name} {why}"

    def add_path(self, element: Element | None, name: str, *, is_log: bool = True) -> str:
        """Returns the path or pattern, which is empty if the setting is missing."""
        path, place = self.value(element, name), setting(element, name)
        if path and place:
            self.paths.append((place, *name_patterns.folder_and_rest(path)))
            self.output.files += name_patterns.files_of(path) if is_log else []
        return path

    def number(self, element: Element | None, name: str, default: int = 0, *, is_size: bool = False) -> int:
        """0 for a text that is no number, which then stays as it is."""
        text = self.value(element, name, str(default))
        if is_size and (size := _BYTES.fullmatch(text)):
            return int(float(size[1].replace(",", ".")) * 1024 ** " kmgt".index(size[2].lower() or " "))
        if re.fullmatch("-?[0-9]{1,19}", text):
            return int(text)
        self.cannot_scale(f"has the {name} {text!r}, which is not a number to scale")
        return 0

    def scale(self, scaled: Scaled) -> bool:
        """False for a limit of zero or less, which stays what it is."""
        if scaled.value > 0:
            self.scaled.append(scaled)
            self.output.limits[scaled.limit] = scaled.value
        return scaled.value > 0

    def declare_period(self, unit: str, zone: str | None, count: int = 1) -> int:
        """Returns its length in milliseconds."""
        seconds = count * UNITS.get(unit, 0)
        if not seconds or (count > 1 and DAY % seconds):
            self.cannot_scale(f"rolls over every {count} {unit or 'millisecond'}s, which cannot be declared")
            return 0
        if zone and zone.upper() not in ("UTC", "GMT"):
            self.cannot_scale(f"goes by the time zone {zone}, and only the local one or UTC can be declared")
        self.output.declares["period"] = f"{count} {unit}s" if count > 1 else unit
        self.output.declares |= {"zone": "utc"} if zone else {}
        if unit == "week":  # the adapter's JVM has an English locale, whose weeks begin on Sunday
            self.output.declares["periodOffsetMs"] = 6 * DAY * 1000
        return seconds * 1000
