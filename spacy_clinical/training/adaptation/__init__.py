"""Fits the trained pipeline to one site, from a few of its labelled notes."""
