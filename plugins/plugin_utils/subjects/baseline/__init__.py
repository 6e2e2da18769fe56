"""Differences from an earlier capture."""
