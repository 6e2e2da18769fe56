"""What later subjects may use of the logs."""

from .catalogue import KERNEL_LOG, Program, Signature, programs, signatures
from .kernel import WIDER_SLOT, by_function, last, why_card_failed
from .kernel import quoted as kernel_says
from .kernel_signatures import unknown_kernel_error
from .messages import CONTAINER, UNKNOWN_ERROR, Failure, Pasted, output_says
from .opensm import bind_failure
from .tools import ENROL_KEY, INSTALL_PROVIDERS, NO_UMAD, NOT_UNDERSTOOD, TOOL_LINES, failures_in

__all__ = [
    "CONTAINER",
    "ENROL_KEY",
    "INSTALL_PROVIDERS",
    "KERNEL_LOG",
    "NOT_UNDERSTOOD",
    "NO_UMAD",
    "TOOL_LINES",
    "UNKNOWN_ERROR",
    "WIDER_SLOT",
    "Failure",
    "Pasted",
    "Program",
    "Signature",
    "bind_failure",
    "by_function",
    "failures_in",
    "kernel_says",
    "last",
    "output_says",
    "programs",
    "signatures",
    "unknown_kernel_error",
    "why_card_failed",
]
