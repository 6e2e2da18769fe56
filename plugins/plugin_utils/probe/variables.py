"""The probe variables."""

from ..inventory.types import Variables


class ProbeVariables(Variables):
    pass
