"""What later subjects need of the activation."""

from .plan import multi_host_cards
from .variables import ActivationSettings

__all__ = ["ActivationSettings", "multi_host_cards"]
