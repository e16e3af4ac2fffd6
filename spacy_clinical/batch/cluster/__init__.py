"""Runs on Spark."""
