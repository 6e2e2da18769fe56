"""Turns what is known of a rack into findings."""
