"""The test lab: everything is real but the card. Nothing is imported here, since the stand-ins must start fast."""
