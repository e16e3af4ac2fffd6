"""Reports on a trained pipeline."""
