"""Plans and checks subnet managers and partitions."""
