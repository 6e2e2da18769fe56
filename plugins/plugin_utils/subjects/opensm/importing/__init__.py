"""Converts a partitions.conf that someone else wrote into variables."""
