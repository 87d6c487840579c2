"""The profiles under the hazard `power`."""

from tailproof.profiles.profile import Profile

VARIANTS: tuple[Profile, ...] = ()
