"""Virtual functions: plans them, has them made again at each boot, and says why they are missing."""
