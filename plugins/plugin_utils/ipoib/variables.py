"""The IPoIB variables."""

from ..inventory.types import Variables


class IpoibVariables(Variables):
    pass
