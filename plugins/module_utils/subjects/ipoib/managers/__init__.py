"""What each network manager is told. They only say which files and commands; `converge` writes and runs them."""
