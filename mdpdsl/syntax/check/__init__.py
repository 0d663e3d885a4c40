"""A syntax tree to a typed `Program`: name resolution and type checking."""
