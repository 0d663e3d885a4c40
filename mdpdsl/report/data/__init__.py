"""What each result holds. Only Q-values and ties ask anything of the model's operator."""
