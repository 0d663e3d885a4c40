"""What every room uses, and what knows nothing of decision processes."""
