"""The profiles under the hazard `memory`."""

from tailproof.profiles.profile import Profile

VARIANTS: tuple[Profile, ...] = ()
