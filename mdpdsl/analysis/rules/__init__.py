"""A policy as a few rules in the model's own words.

`decisions` lays the choices out as a table, `templates` finds actions whose arguments follow the
state, `exact` and `greedy` grow trees over that table, `search` checks them by evaluation, and
`wording` writes them down.
"""
