"""The machines of the hazard `peers`, and their tests on the references."""
