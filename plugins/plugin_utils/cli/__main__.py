"""Runs the command from a clone or an ansible-galaxy install: python -m ...plugin_utils.cli"""

from .main import main

main()
