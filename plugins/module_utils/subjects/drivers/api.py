"""What the controller and later subjects may use of the subject drivers."""

from typing import List, NamedTuple, Optional, Sequence

from ...base.hardware import model_named, parse_model
from ...base.operations import Operation
from ...devices.cards import Card
from ...devices.kernel_modules import ANY_MODULE, CORE_MODULES, IPOIB_MODULE
from ...devices.memlock import SERVICE_FILE
from . import naming
from .facts import DRIVER_FACTS, MANAGED_FILES

__all__ = ["ANY_MODULE", "CORE_MODULES", "DRIVER_FACTS", "IPOIB_MODULE", "MANAGED_FILES", "SERVICE_FILE", "naming"]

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


def card_of_model(model: str) -> Card:
    """A card that an image must serve. It has no address."""
    identity, known = model_named(parse_model(model))
    return Card("", [], [], [], kind=known.kind, pci_id=identity, model=known.name, family=known.family)
