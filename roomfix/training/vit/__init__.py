"""The dual multiscale vision transformer: two branches with patches of two sizes, and their fusions."""
