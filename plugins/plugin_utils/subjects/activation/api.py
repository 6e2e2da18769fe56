"""What later subjects need of the activation."""

from .variables import ActivationSettings

__all__ = ["ActivationSettings"]
