"""What this package adds to a run. Its rules mostly raise other subjects' faults, with a better quotation."""

from ...core.subject import Fault, Subject
from . import kernel, opensm, protocol, tools

SUBJECT = Subject(
    host_rules=(
        kernel.failed_cards,
        kernel.no_room_for_functions,
        kernel.mixed_symbols,
        kernel.narrow_paths,
        kernel.cable_events,
        protocol.wrong_protocol,
        opensm.failed_binds,
        opensm.receive_loop,
        opensm.fabric_errors,
        tools.known_messages,
        tools.unseen_devices,
        tools.staged_firmware,
    ),
    faults=(
        Fault(
            "sm-receive-loop",
            "opensm's reads from its umad device return at once and empty, so it takes a whole processor and floods "
            "its log with ERR 5404. It was reported of an opensm rebuilt for ESXi, and no cure is known.",
            ("sm-bind-failed", "no-subnet-manager", "port-not-activated"),
        ),
    ),
)
