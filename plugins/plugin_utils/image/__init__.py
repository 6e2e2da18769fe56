"""Checks a golden image before it boots."""
