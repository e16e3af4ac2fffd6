"""Note synthesis and the assembly of the shipped pipeline."""
