"""Removes Linkup's IPoIB interfaces when the host is retired."""

from ...network.cleanup import interface_cleanup
from ...network.interface import IPOIB
from .apply import converge
from .compare import Desired

CLEANUP = interface_cleanup(IPOIB, lambda timeout, outcome: converge(Desired([]), timeout, outcome))
