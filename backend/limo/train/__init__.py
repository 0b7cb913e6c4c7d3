"""Training of the built-in predictor."""
