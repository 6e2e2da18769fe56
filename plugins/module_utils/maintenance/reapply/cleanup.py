"""Removes the stored settings, the program and the units when the host is retired."""

from ..cleanup import Cleanup
from .apply import apply, look
from .compare import removal

CLEANUP = Cleanup(undo=lambda outcome: apply(removal(look()), None, outcome))
