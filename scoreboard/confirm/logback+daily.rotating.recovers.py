"""logback recovers from a failed write, but never from a failure to open its file at the start."""

from with_logback import stays_down_after_a_failed_start

stays_down_after_a_failed_start("logback_daily.xml")
