"""Plain torch networks and losses, with no spaCy in them."""
