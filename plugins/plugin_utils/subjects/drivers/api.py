"""What later subjects may use of the subject drivers."""

from .plan import STAGE as DRIVERS_STAGE
from .plan import is_refused as is_refused_drivers
from .variables import DriverSettings

__all__ = ["DRIVERS_STAGE", "DriverSettings", "is_refused_drivers"]
