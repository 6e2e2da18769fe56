"""Plans and judges subnet managers and partitions."""
