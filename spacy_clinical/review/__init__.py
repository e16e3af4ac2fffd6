"""The review page, and what comes of its corrections."""
