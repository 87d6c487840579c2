"""The profiles under the hazard `outside`."""

from tailproof.profiles.profile import Profile

VARIANTS: tuple[Profile, ...] = ()
