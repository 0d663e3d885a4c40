"""The proof of an error bound, one file for each objective. docs/bounds.md explains them."""
