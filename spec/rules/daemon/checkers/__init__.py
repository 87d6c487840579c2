"""The daemon's rules as code. Those that see every span build their words only if the rule is broken."""
