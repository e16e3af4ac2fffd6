"""Tokens, sentences, sections, offsets and the Doc extensions."""
