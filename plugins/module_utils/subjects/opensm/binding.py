"""Chooses the ports that opensm runs on: one for each fabric."""

import re
from typing import Dict, List, Mapping, Sequence

from ...base.finding import WHOLE_HOST, Finding
from ...base.hardware import VIRTUAL
from ...devices.adapters import Adapters
from ...devices.ports import Port
from ...devices.selection import Match, PortRequest, is_excluded, matches, name_of
from . import layouts, options
from .facts import MASTER, Facts


def is_managed_by_opensm(port: Port) -> bool:
    """Whether opensm can serve this port. Omni-Path calls itself InfiniBand, but has its own fabric manager."""
    return port.is_infiniband and port.model != "Omni-Path"


def candidates(adapters: Adapters, allowed: Sequence[Match] = (), requests: Sequence[PortRequest] = ()) -> List[Port]:
    """The ports that can hold a subnet manager. `requests` give ports their names, and exclude some."""
    virtual = {card.pci for card in adapters.cards if card.kind == VIRTUAL}
    return [
        port
        for port in adapters.ports
        if is_managed_by_opensm(port) and port.guid and port.has_smi is not False and port.card not in virtual
        if not is_excluded(port, requests)
        if not allowed or any(matches(match, port, name_of(port, requests)) for match in allowed)
    ]


def no_port(adapters: Adapters) -> Finding:
    ruled_out = ", ".join(port.name for port in candidates(adapters))
    if ruled_out:
        seen = f"rdma_sm_ports and rdma_ports allow opensm none of the host's InfiniBand ports ({ruled_out})"
        fix = "allow a port that is not unused and has no rdma: false, or take the host out of subnet_managers"
        return Finding("sm-no-port", WHOLE_HOST, seen, "a port for opensm", fix)
    kinds = ", ".join(f"{port.name} ({port.link_layer or 'unknown link layer'})" for port in adapters.ports)
    return Finding(
        "sm-no-port",
        WHOLE_HOST,
        f"none of the host's ports can hold a subnet manager: it has {kinds or 'no port'}",
        "a physical port in InfiniBand mode",
        "set a port to mode ib, or take the host out of subnet_managers; RoCE needs no subnet manager",
    )


def configured_guids(layout: layouts.Layout, facts: Facts) -> List[str]:
    if layout.instances == layouts.TEMPLATE_UNIT:
        line = re.search("^PORTS=(.*)", facts.files.get(layout.settings or "", ""), re.MULTILINE)
        return re.findall("0x[0-9a-f]{16}", line.group(1)) if line else []
    texts = [text for path, text in facts.files.items() if path.startswith(layout.options)]
    return [options.parse(text).get("guid", "") for text in texts]


def surveyed_fabrics(ports: Sequence[Port], facts: Facts) -> Dict[str, str]:
    """Names each port's fabric after its master. Without one, only a walk of the fabric can tell."""
    masters = {port.name: facts.masters.get(port.name) for port in ports}
    return {name: master.guid for name, master in masters.items() if master}


def choose(ports: Sequence[Port], layout: layouts.Layout, facts: Facts, fabrics: Mapping[str, str]) -> List[Port]:
    """Picks one port for each fabric. An unplugged port keeps its instance. With no link, the first port is used."""
    configured = configured_guids(layout, facts)

    def rank(port: Port) -> List[bool]:
        local = facts.local.get(port.name)
        # False sorts first: the master's port, then one with an instance, a configured one, and one with a link.
        return [not (local and local.state == MASTER), not local, port.guid not in configured, not port.has_link]

    chosen: Dict[str, Port] = {}
    for port in sorted(ports, key=rank):
        if port.has_link or port.guid in configured:
            chosen.setdefault(fabrics.get(port.name, port.name), port)
    kept = list(chosen.values())[: layouts.MOST_INSTANCES]
    return [port for port in ports if port in kept] or list(ports[:1])
