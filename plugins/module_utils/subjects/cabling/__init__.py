"""Where each port's cable goes, and what the card knows of that cable."""
