"""Checks whether MPI libraries would find the fabric."""
