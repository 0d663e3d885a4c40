"""The order of the draws, what is live between them, and running that forward."""
