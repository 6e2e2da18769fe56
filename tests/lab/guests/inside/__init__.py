"""What runs inside a guest that has a card. `cards.py` copies it to /opt/lab; it needs only the standard library."""
