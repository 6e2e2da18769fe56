"""Plans the proof of each port, and reads its results."""
