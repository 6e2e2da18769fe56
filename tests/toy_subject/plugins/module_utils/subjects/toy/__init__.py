"""Keeps two small files on a host."""
