"""The faults of images."""
