"""The state machines of the hazard `memory`, and its tests on the references."""
