"""The run itself: reaching, locking and changing hosts."""
