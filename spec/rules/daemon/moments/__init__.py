"""What the observer tells the checkers. `wrong_switch` is always that of the model, at that moment."""
