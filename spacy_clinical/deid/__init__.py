"""Finding and replacing identifiers."""
