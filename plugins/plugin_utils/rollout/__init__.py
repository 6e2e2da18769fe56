"""Canaries, batches and their state, for any change that interrupts a host. It knows no subject."""
