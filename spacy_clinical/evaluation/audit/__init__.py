"""Scores a pipeline on a site's own labelled notes."""
