"""What the trainable components share: the torch shim, saving, and the vocabulary."""
