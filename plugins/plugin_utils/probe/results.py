"""Finds what the probe said of a port."""

from typing import Any

from ...module_utils.survey.ports import Port
from ..rack import Host


def proof_of(host: Host, port: Port) -> dict[str, Any] | None:
    """The port's entry in the latest probe, or None if it was not probed."""
    entries = (entry for result in reversed(host.results_of("probe")) for entry in result.values.get("ports", ()))
    return next((entry for entry in entries if (entry["device"], entry["port"]) == (port.device, port.port)), None)
