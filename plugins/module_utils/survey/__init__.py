"""Looks at a host without changing it: which evidence there is, how it is collected, and what it says."""
