"""Any model, written in our own language."""
