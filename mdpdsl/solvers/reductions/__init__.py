"""Simpler models made from a given one, each with the way back for its answer."""
