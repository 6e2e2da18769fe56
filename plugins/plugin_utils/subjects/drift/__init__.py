"""Compares each host, card and port with similar ones."""
