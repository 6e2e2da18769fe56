"""The firmware variables."""

from ..inventory.types import Variables


class FirmwareVariables(Variables):
    pass
