"""How the solution depends on a param.

`axes` reads the values, `parameter_sweep` solves at each from a `warm_start`, and `changes`
compares neighbouring policies.
"""
