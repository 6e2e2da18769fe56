"""Holds each host, card and port against its like."""
