"""Stores any setting of mstconfig on a card."""
