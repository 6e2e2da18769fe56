"""Cables and switches: reads the dumps of infiniband-diags, and checks the fabric that they show."""
