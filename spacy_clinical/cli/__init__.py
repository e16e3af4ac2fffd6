"""Commands, with no logic of their own."""
