"""Sets the QoS again after a boot or a driver reload."""

from typing import Any, Dict

from ...base.outcome import Outcome
from ...devices.port_options import parse_requests
from .facts import TOPIC
from .host import look
from .qos import parse_qos
from .qos_apply import apply, chosen_ports
from .qos_compare import compare_qos


def reapply(options: Dict[str, Any], outcome: Outcome) -> None:
    """The guards have passed when these options were stored. A missing card does not stop the others."""
    qos, host = parse_qos(options["qos"]), look(TOPIC)
    ports = chosen_ports(host, parse_requests(options["ports"]), outcome)
    apply(qos, ports, compare_qos(qos, ports, host.facts.qos), outcome)
