"""The fabric variables."""

from ..inventory.types import Variables


class FabricVariables(Variables):
    pass
