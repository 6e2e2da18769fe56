"""Judges a golden image before it boots."""
