"""Configures IP over InfiniBand."""
