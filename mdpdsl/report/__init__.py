"""Results as users see them. Each line imports only those above it.

data/       what each result holds, as numbers and labels
text/, csv  that data for a terminal, a notebook or a spreadsheet
plots/      and as matplotlib figures
results/    the public classes, each with the one declaration of its JSON
"""
