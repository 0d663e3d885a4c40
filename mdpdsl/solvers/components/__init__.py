"""Solving a model one strongly connected component at a time, with an error for each state.

The kernels here take their number type from their arrays. Compiled, they work in doubles;
interpreted on arrays of objects, they work in any higher precision.
"""
