"""Checks that the wanted ports are there, with a good link to the right fabric."""
