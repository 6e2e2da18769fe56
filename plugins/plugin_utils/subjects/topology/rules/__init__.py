"""The rules that need neither a cabling plan nor a baseline."""
