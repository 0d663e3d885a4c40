"""Planning from one state, on only the states that matter to it.

A `StateSource` gives states on request. The `envelope` holds those touched so far, with bounds that
begin as `priors`. `trials` or `lookahead` grow it, `proof` tightens it, and `planner` takes turns.
More is better throughout, until `planner` gives its findings the user's sign.
"""
