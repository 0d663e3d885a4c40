"""A model as data and as an operator: all that the rooms above have in common."""
