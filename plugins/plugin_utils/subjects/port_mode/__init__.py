"""Plans and checks whether each port speaks InfiniBand or Ethernet."""
