"""Which states a model has, and where it starts."""
