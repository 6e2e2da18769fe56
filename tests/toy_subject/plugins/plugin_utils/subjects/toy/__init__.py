"""Keeps two small files on each host."""
