"""Describes a host's running RoCE settings as variables, for `linkup init`."""

from collections.abc import Callable
from typing import Any

from ....module_utils.devices.ports import Port
from ....module_utils.subjects.roce.facts import ROCE_FACTS, ethernet_ports
from ....module_utils.subjects.roce.qos import CNP_DSCP, DATA_DSCP, LOSSLESS, LOSSY, Qos, default_priority, parse_qos
from ...core.cluster import Host
from .desired import network_of
from .qos_rules import priority_of, stored_qos, visible_tos

# What mlx5 assumes until it is told.
_DEFAULT_CABLE = 7


def running_variables(host: Host, match_of: Callable[[Port], dict[str, Any]]) -> dict[str, Any]:
    """The rails that Linkup set up, and the QoS whoever set it. Other people's interfaces are left alone."""
    facts, entries = network_of(host), []
    ports = [*host.survey.ports, *(each.as_port() for each in host.recorded.missing)]
    for record in (record for record in facts.recorded if record.addresses):
        in_place = (port for port in ports if port.guid == record.guid or facts.is_in_slot_of(record, port))
        entry = {
            "match": next(map(match_of, in_place), {"guid": record.guid}),
            "address": record.addresses,
            "vlan": record.vlan,
            "mtu": record.mtu,
            "gateway": list(record.gateways),
            "routes": list(record.routes),
        }
        entries.append({key: value for key, value in entry.items() if value})
    qos = stored.qos if (stored := stored_qos(host)) else _running_qos(host)
    return {
        **({"rdma_roce": entries, "rdma_roce_manager": facts.recorded[0].backend} if entries else {}),
        **({"rdma_roce_qos": _shortest(qos)} if qos else {}),
    }


def _running_qos(host: Host) -> Qos | None:
    """None unless all ports that must work have one traffic class, and one that rdma_roce_qos can say."""
    found = {_qos_of(host, port) for port in ethernet_ports([wanted.port for wanted in host.wanted_ports])}
    return found.pop() if len(found) == 1 else None


def _qos_of(host: Host, port: Port) -> Qos | None:
    facts, tos = ROCE_FACTS.of(host.survey).qos, visible_tos(host, port)
    name, dcb = next(iter(facts.dcb_of(port).items()), ("", None))
    if not (dcb and dcb.priorities and tos):
        return None
    priority = priority_of(tos, dcb)
    files = (f"/{name}/ecn/roce_np/cnp_dscp", f"/{port.pci}/cc_params/np_cnp_dscp")
    cnp = next((int(value) for path, value in facts.files.items() if path.endswith(files)), CNP_DSCP)
    if dcb.pfc not in ([], [priority]) or cnp == tos >> 2 or cnp not in range(64):
        return None
    cable = dcb.cable if dcb.pfc and dcb.cable and dcb.cable != _DEFAULT_CABLE and dcb.cable < 1000 else None
    return Qos(LOSSLESS if dcb.pfc else LOSSY, tos >> 2, priority, cnp, priority_of(cnp << 2, dcb), cable)


def _shortest(qos: Qos) -> object:
    """Leaves out whatever is derived."""
    derived = {
        "dscp": DATA_DSCP,
        "priority": default_priority(qos.dscp),
        "cnp_dscp": CNP_DSCP,
        "cnp_priority": default_priority(qos.cnp_dscp),
    }
    given = {key: value for key, value in qos.as_option().items() if derived.get(key) != value}
    return qos.mode if qos == parse_qos(qos.mode) else given
