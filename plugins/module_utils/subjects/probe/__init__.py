"""Moves verified bytes through a port, with nothing but libibverbs."""
