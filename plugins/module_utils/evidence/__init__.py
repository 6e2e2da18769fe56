"""The rows and scopes of the table of evidence, and their collection on a live host."""
