"""Sizes as people type them."""

import re

import click

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}
_SIZE = re.compile(r"(\d{1,18}(?:\.\d{1,9})?) ?(?:([kmgt])(ib|b)?|b)?", re.ASCII | re.IGNORECASE)


class _Size(click.ParamType):  # type: ignore[type-arg]  # generic only in the newest click
    """As in GNU tools, `2K` and `2KiB` are 2,048 bytes, and `2KB` is 2,000."""

    name = "size"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> int:
        match = _SIZE.fullmatch(str(value).strip())
        if not match or ("." in match[1] and not match[2]):
            self.fail(
                f"{value!r:.40} is not a size. Write bytes, or a size such as 2K, 10M or 64MiB", param, ctx
            )
        number, prefix, suffix = match.groups("")
        whole, _, fraction = number.partition(".")
        unit = (1000 if suffix.lower() == "b" else 1024) ** _POWERS[prefix.lower()]
        return int(int(whole + fraction) * unit // 10 ** len(fraction))


SIZE = _Size()
