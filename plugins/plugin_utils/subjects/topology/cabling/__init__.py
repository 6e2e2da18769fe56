"""Compares a fabric with a cabling plan or a baseline."""
