"""The card as the real mstflint, mstconfig and mstfwreset see it: an mlx5 firmware behind PCI configuration space.

vsec.c, preloaded into a tool, passes each firmware command to a `Session`, which answers from the card's state.
The registers' layouts are the tools' own. What the firmware does with them is our reading of the tools' source.
"""
