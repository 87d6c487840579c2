"""The profiles under the hazard `peers`."""

from tailproof.profiles.profile import Profile

VARIANTS: tuple[Profile, ...] = ()
