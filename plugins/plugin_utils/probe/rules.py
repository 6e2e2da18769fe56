"""Rules about what the probe found. Those that one host can judge alone are raised by the module."""

from collections.abc import Iterator

from ...module_utils.finding import Finding
from ..rack import Host
from .results import proof_of


def ports_left_out(host: Host) -> Iterator[Finding]:
    """Such as a port whose link came up only after the probe."""
    if not any("ports" in result.values for result in host.results_of("probe")):
        return
    for port, _, _ in host.wanted_ports:
        if proof_of(host, port) is None:
            seen = "the port was not there, or had no link, when the probe ran"
            yield Finding("probe-failed", port.name, seen, "bytes moved through the port", "run again")
