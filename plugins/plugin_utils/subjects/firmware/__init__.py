"""Plans the burns of firmware, and checks what is on each card's flash."""
