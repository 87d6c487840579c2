"""The rules of the hazard `outside`, as `spec/outside.md` states them.

rotated      the files that the outsider has taken out of the log, and what it has destroyed
observer     follows the changes and the logger's answer to them
recovery, losses, leaks: the checkers. The other rules are those of the profile under new ids.
"""
