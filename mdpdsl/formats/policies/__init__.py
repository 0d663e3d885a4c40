"""Policies from outside: a mapping from states, a result of `solve`, or a table."""
