"""Plans and checks IP over InfiniBand."""
