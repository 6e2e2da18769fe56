"""Builders and runners that tests share."""
