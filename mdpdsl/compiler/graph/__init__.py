"""The graph of array operations that formulas become, with bounds on every node."""
