"""Gymnasium's tabular environments, from and to models."""
