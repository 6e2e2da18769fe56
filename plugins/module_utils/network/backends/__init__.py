"""One back end for each network manager. A back end only names files and commands; apply.py writes and runs them."""
