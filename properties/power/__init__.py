"""The state machines and tests of the hazard `power`."""
