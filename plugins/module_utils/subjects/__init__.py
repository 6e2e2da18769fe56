"""The host side of each subject."""
