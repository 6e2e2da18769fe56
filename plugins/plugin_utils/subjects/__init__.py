"""The controller side of each subject."""
