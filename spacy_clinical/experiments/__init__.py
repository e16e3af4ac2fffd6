"""The two papers' experiments: rows of settings, trained in turn, and their tables."""
