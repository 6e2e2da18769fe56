"""What later subjects may use of the logs."""

from .kernel import WIDER_SLOT, by_function, last, why_card_failed
from .kernel import quoted as kernel_says
from .opensm import bind_failure
from .tools import ENROL_KEY, INSTALL_PROVIDERS, NO_UMAD
from .tools import quoted as output_says

__all__ = [
    "ENROL_KEY",
    "INSTALL_PROVIDERS",
    "NO_UMAD",
    "WIDER_SLOT",
    "bind_failure",
    "by_function",
    "kernel_says",
    "last",
    "output_says",
    "why_card_failed",
]
