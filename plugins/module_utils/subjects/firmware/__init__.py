"""Reads and burns firmware."""
