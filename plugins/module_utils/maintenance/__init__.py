"""What any disruptive change needs: journal, lock, drain, guards and reset."""
