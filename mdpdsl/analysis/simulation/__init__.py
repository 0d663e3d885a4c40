"""Monte Carlo evaluation of a policy.

`walk` moves episodes on, `sampling` sizes and settles them, and `estimate` bounds their mean.
"""
