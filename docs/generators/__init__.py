"""What docs/generate.py writes."""

GENERATED = "Written by `make docs` from the code."
