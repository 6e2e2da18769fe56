"""Carries a playbook run from task to task."""

from .bytecode import keep_bytecode

keep_bytecode()
