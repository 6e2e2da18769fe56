"""Plans and judges subnet managers, partitions and IPoIB."""
