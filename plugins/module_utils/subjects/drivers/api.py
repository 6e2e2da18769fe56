"""What the controller and later subjects may use of the subject drivers."""

from typing import List, NamedTuple, Optional, Sequence

from ...base.operations import Operation
from ...devices.kernel_modules import ANY_MODULE, CORE_MODULES, IPOIB_MODULE
from ...devices.memlock import SERVICE_FILE
from .facts import DRIVER_FACTS, MANAGED_FILES

__all__ = ["ANY_MODULE", "CORE_MODULES", "DRIVER_FACTS", "IPOIB_MODULE", "MANAGED_FILES", "SERVICE_FILE"]

# The actions of this subject's changes.
INSTALL = "install"
LOAD = "load"
RELOAD_SYSTEMD = "reload-systemd"
PREPARE_IMAGE = "prepare-image"


class DriversArgs(NamedTuple):
    """`cards` are the models that an image must serve, and None for a running host."""

    device_names: str
    cards: Optional[List[str]] = None


class DriversResult(NamedTuple):
    families: Sequence[str] = ()


DRIVERS = Operation("drivers", DriversArgs, DriversResult)
