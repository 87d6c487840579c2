"""The state machine of the hazard `outside`, and its tests on the reference."""
