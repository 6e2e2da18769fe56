"""Carries a playbook run from task to task."""

import gc

from .bytecode import keep_bytecode

keep_bytecode()
# Importing the subjects makes many objects and no garbage, and every host waits for it.
gc.set_threshold(100_000)
