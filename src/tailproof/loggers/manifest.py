"""Finds a logger's folder and reads its `manifest.toml`.

The folder's name is the logger's, with `_` for `-`. Its `__init__.py` has `start(logger)`, which returns a
Host (`tailproof.hosts.host`), or the command of an adapter in another language. `runtimes/` has the protocol
loops for Node, C++ and the JVM, and `piped.py` serves a program. The manifest has these keys:

runs, title        The set-up that is checked, and the name in reports if it is not the folder's.
profile            `exporter`, for a span exporter. The default is `rotating`.
kind               `server`, or `outside` if logrotate turns its log. It chooses a table of the scoreboard.
needs, install     What must be there, as `program:`, `module:`, `package:`, `jar:`, `header:` or `source:`
                   and a name, and the command that installs it.
declares, sources  The declarations, and under the same keys where each comes from. SILENCE fills in the
                   rest. A program that reads a pipe declares the cap `one-write`, unless its documents
                   call the size a maximum.
limits             The configs that it can express: `minBytes`, `maxBytes`, `minKeep` and `maxKeep`.
features           The adapter's features, as in spec/protocol.md.
hazards            Each hazard that its documents promise to survive, with the source. A logger that
                   promises `threads` has the feature `concurrent`.
unpromised         Rules whose failure is a real loss but no broken promise, with the reason.
variants.NAME      Keys that replace the ones above for `+NAME`.
notes              Anything else that a reader of its results should know.

If the documents say nothing of faults but the logger is seen to wait or to pass the cap, it declares `block`
or `grow` with the source "Seen", because `stop` would blame it for that. Both values also require recovery,
so if it fails to recover, `rotating.recovers` is listed as unpromised.
"""

import json
import os
import sys
import tomllib
from importlib import import_module
from typing import NamedTuple

from tailproof.hosts.host import CONCURRENT, Host, Json
from tailproof.loggers.needs import locate
from tailproof.spec.errors import NoVerdict

Adapter = Host | list[str]

HOME = os.path.dirname(__file__)

# The one rule for silence: what a logger's documents leave open, it has not promised. A manifest leaves
# such a key out, unless the logger is seen to do something that this value would blame.
SILENCE: Json = {
    "cap": "one-record",
    "oversize": "whole",
    "onFault": {"write": "stop", "rotate": "stop"},
    "retention": "instance",
}

# The configs that a logger can express, unless its manifest narrows them. Each bound fits a 32-bit integer.
LIMITS = {"minBytes": 1, "maxBytes": 2**31 - 1, "minKeep": 1, "maxKeep": 2**31 - 1}

RESUME = "resume"  # the variant that every logger has: it must record again after a fault, promised or not


class Logger(NamedTuple):
    name: str
    variants: list[str]
    manifest: Json  # with the variants applied

    @property
    def profile(self) -> str:
        return str(self.manifest.get("profile", "rotating"))

    @property
    def kind(self) -> str:
        """The manifest's own, or else `exporter`, `time` or `size`."""
        is_timed = "period" in self.declares or self.declares.get("retention") == "age"
        usual = "exporter" if self.profile == "exporter" else "time" if is_timed else "size"
        return str(self.manifest.get("kind", usual))

    @property
    def declares(self) -> Json:
        if self.profile != "rotating":
            return dict(self.manifest["declares"])
        declares = _merged(SILENCE, self.manifest["declares"])
        if RESUME in self.variants:
            policies = declares["onFault"].items()
            declares["onFault"] = {call: "drop" if policy == "stop" else policy for call, policy in policies}
        return declares

    @property
    def features(self) -> list[str]:
        claims_threads = "threads" in self.manifest.get("hazards", {})
        return [*self.manifest.get("features", []), *[CONCURRENT] * claims_threads]

    @property
    def limits(self) -> dict[str, int]:
        return {**LIMITS, **self.manifest.get("limits", {})}

    @property
    def missing(self) -> list[str]:
        return [need for need in self.manifest.get("needs", []) if not locate(need)]

    @property
    def install(self) -> str:
        return str(self.manifest.get("install", "")).replace("{python}", sys.executable)

    def need(self, need: str) -> str:
        """The path of one of the manifest's `needs`."""
        path = locate(need)
        if not path:
            kind, _, name = need.partition(":")
            raise NoVerdict(f"{self.name} needs the {kind} {name}, which is not found. Run: {self.install}")
        return path

    def needed(self, kind: str) -> list[str]:
        return [self.need(need) for need in self.manifest["needs"] if need.startswith(f"{kind}:")]

    def file(self, name: str) -> str:
        return os.path.join(HOME, _folder(self.name), name)

    def title(self, version: str) -> str:
        """What heads a report."""
        return " +".join([f"{self.manifest.get('title', self.name)} {version}", *self.variants])

    def setup(self, version: str, **more: object) -> str:
        """The first argument of an adapter in another language. `more` goes into its hello."""
        hello = {
            "name": self.title(version),
            "profile": self.profile,
            "features": self.features,
            "declares": self.declares,
            **more,
        }
        return json.dumps({"hello": hello, "limits": self.limits, "variants": self.variants})

    def start(self) -> Adapter:
        for need in self.manifest.get("needs", []):
            self.need(need)
        adapter: Adapter = import_module(f"{__package__}.{_folder(self.name)}").start(self)
        return adapter


def names() -> list[str]:
    folders = (name for name in os.listdir(HOME) if os.path.isfile(os.path.join(HOME, name, "manifest.toml")))
    return sorted(folder.replace("_", "-") for folder in folders)


def find(wanted: str) -> Logger:
    """The logger for a name such as `loguru` or `loguru+gzip`."""
    name, *variants = wanted.split("+")
    if name not in names():
        raise NoVerdict(
            f"there is no logger {name!r}. Name one of {', '.join(names())}, "
            "or a config file or a MODULE:NAME of your own."
        )
    with open(os.path.join(HOME, _folder(name), "manifest.toml"), "rb") as file:
        manifest = tomllib.load(file)
    offered = {**manifest.get("variants", {}), RESUME: {}}
    for variant in variants:
        if variant not in offered:
            raise NoVerdict(f"{name} has no variant {variant!r}. It has: {', '.join(offered)}")
        manifest = _merged(manifest, offered[variant])
    return Logger(name, variants, manifest)


def _folder(name: str) -> str:
    return name.replace("-", "_")


def _merged(base: Json, changes: Json) -> Json:
    """Tables are merged, and every other value is replaced."""
    merged = dict(base)
    for key, value in changes.items():
        merged[key] = _merged(base.get(key, {}), value) if isinstance(value, dict) else value
    return merged
