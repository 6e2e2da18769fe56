"""What the logs add to a run. Many of these rules raise other subjects' faults, with a better quotation."""

from ...core.subject import Subject
from . import kernel, kernel_signatures, opensm, protocol, tools
from .faults import FAULTS

SUBJECT = Subject(
    name="logs",
    host_rules=(
        kernel.failed_cards,
        kernel.no_room_for_functions,
        kernel.mixed_symbols,
        kernel.narrow_paths,
        kernel.cable_events,
        kernel_signatures.known_kernel_messages,
        kernel_signatures.flapping_links,
        protocol.wrong_protocol,
        opensm.failed_binds,
        opensm.receive_loop,
        opensm.fabric_errors,
        tools.known_messages,
        tools.staged_firmware,
    ),
    faults=FAULTS,
)
