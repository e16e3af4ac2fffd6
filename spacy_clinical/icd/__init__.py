"""Assigning ICD codes."""
