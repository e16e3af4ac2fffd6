"""What replaces an identifier."""
