"""From results to the files that users want."""
