"""Labelled data as spaCy Examples."""
