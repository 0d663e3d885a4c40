"""Arrays become single variables, and loops are written out, once the params are known.

A fault that only a path can show, such as a bad index, stays in the program as a deferred error.
"""
