"""The registry of profiles. Each has a folder here, and its contract in `spec/`."""

from tailproof.profiles import daemon, exporter, mirror, rotating, sink
from tailproof.profiles.profile import Profile

PROFILES: dict[str, Profile] = {
    each.PROFILE.name: each.PROFILE for each in (sink, mirror, daemon, rotating, exporter)
}
