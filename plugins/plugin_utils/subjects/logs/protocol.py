"""The rule about a port from which someone wanted a protocol that it does not speak.

With no inventory, only the logs show what was wanted: a refused switch, or an opensm that found no InfiniBand port.
"""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.ports import Port
from ....module_utils.maintenance.modes import in_mode
from ...core.cluster import Host
from . import kernel, opensm

# An Ethernet-only ConnectX-3 has the PCI id of a VPI one: only its board tells.
_ETHERNET_BOARDS = ("MT_1080120023", "MT_1170110023")
_ETHERNET_MODELS = ("ConnectX-2 EN", "ConnectX-4 Lx", "ConnectX-6 Dx", "ConnectX-6 Lx")
_USE_ROCE = "use RoCE, which needs no subnet manager (mode: eth in rdma_ports). InfiniBand needs a VPI card"


def wrong_protocol(host: Host) -> Iterator[Finding]:
    survey = host.survey
    stated = [in_mode(port, mode) for port, mode, _ in host.ports_with_modes]
    if stated and all(stated):
        return
    ethernet = bool(survey.ports) and all(port.link_layer == "Ethernet" for port in survey.ports)
    unbound = opensm.bind_failure(survey) if ethernet or not survey.ports else None
    refusals = list(_refusals(host))
    # One old line on a host whose ports work is no reason to fail it.
    works = survey.all_ports and not stated and all(wanted.port.is_active for wanted in host.wanted_ports)
    severity = WARNING if works and not (unbound and refusals) else ERROR
    if refusals:
        yield from (finding._replace(severity=severity) for finding in refusals)
    elif unbound and ethernet and not stated and not survey.platform:
        yield _no_infiniband_port(survey.ports, unbound.seen)._replace(severity=severity)


def _refusals(host: Host) -> Iterator[Finding]:
    survey = host.survey
    for address, messages in kernel.by_function(survey).items():
        # "Only same port types supported" is another check, which a VPI card fails too.
        line = kernel.last("Requested port type for port [0-9] is not supported", messages)
        ports = [port for port in survey.ports if port.pci in (address, None) and f"port {port.port} " in (line or "")]
        if not line or (survey.all_ports and not ports):
            continue
        # Pasted output does not say which ports are the card's.
        subject = address if any(port.pci for port in ports) else WHOLE_HOST
        if ports and all(port.is_infiniband for port in ports):
            wanted, fix = "Ethernet", "keep the port in InfiniBand mode. Ethernet needs a VPI card"
        else:
            wanted, fix = "InfiniBand" if ports else "the protocol that was asked for", _USE_ROCE
        board = f"; on {ports[0].psid} it speaks only {ports[0].link_layer}" if ports and ports[0].psid else ""
        yield Finding("port-mode-unsupported", subject, kernel.quoted(line) + board, wanted, fix)


def _no_infiniband_port(ports: list[Port], message: str) -> Finding:
    if all(port.psid in _ETHERNET_BOARDS or port.model in _ETHERNET_MODELS for port in ports):
        seen = f"the card ({ports[0].psid or ports[0].model}) speaks only Ethernet, so {message}"
        return Finding("port-mode-unsupported", WHOLE_HOST, seen, "InfiniBand", _USE_ROCE)
    fix = "for InfiniBand, set mode: ib in rdma_ports and provision. RoCE needs no subnet manager: set mode: eth"
    return Finding("port-mode-mismatch", WHOLE_HOST, f"every port is in Ethernet mode, so {message}", "InfiniBand", fix)
