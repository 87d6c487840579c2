"""The observer of the `daemon` profile. `daemon` reads the history, and the other modules are its parts."""
