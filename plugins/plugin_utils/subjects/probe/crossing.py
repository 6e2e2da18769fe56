"""Says which ports a run must prove across the fabric."""

from ....module_utils.devices import kinds
from ....module_utils.devices.port_record import FABRIC
from ....module_utils.devices.ports import MEMBERSHIP_BIT, Port
from ....module_utils.subjects.probe.api import RECORD
from ...core.cluster import Cluster, Host
from ..links.api import masters_of
from ..opensm.api import ports_at_risk
from .pairing import Place
from .rails import probed_network
from .variables import ProbeSettings


def may_cross(host: Host) -> bool:
    return ProbeSettings.of(host.settings).probe_level != "quick"


def insists_on_crossing(host: Host) -> bool:
    """At the peer level, loopback alone proves nothing."""
    return ProbeSettings.of(host.settings).probe_level in ("peer", "fabric")


def ports_to_cross(cluster: Cluster) -> set[Place]:
    """All, except that provision leaves a port on loopback if it has crossed before and has not changed since."""
    at_risk = {(name, port.name) for name, port in ports_at_risk(cluster)}
    return {
        Place(host.name, port.device, port.port)
        for host in cluster.hosts.values()
        for port, _, _ in (host.wanted_ports if may_cross(host) else ())
        if cluster.goal != "provision"
        or insists_on_crossing(host)
        or _is_only_limited(port)
        or (host.name, port.name) in at_risk
        # Virtual functions have no record, so they would cross in every run.
        or (cluster.changed if port.kind == kinds.OWN_VF else not has_crossed(host, port))
    }


def has_crossed(host: Host, port: Port) -> bool:
    """Whether an earlier run proved the port across the fabric, as it is now."""
    recorded = host.recorded.present.get(port.name)
    if recorded is None or recorded.proof != FABRIC or recorded.needs_peer:
        return False
    if recorded.network != probed_network(host, port):
        return False
    if any(result.changed for result in host.results if result.operation != RECORD):
        return False
    if not port.is_active or _link(recorded.as_port()) != _link(port):
        return False
    master = masters_of(host).get(port.name, recorded.master)
    if (master, port.subnet_prefix) != (recorded.master, recorded.subnet_prefix):
        return False
    # A change on the subnet manager reaches a host on which nothing ran.
    return _on_the_fabric(port) in map(_on_the_fabric, host.first_survey.ports)


def _link(port: Port) -> tuple[object, ...]:
    return port.guid, port.pci, port.link_layer, port.rate_gbps


def _on_the_fabric(port: Port) -> tuple[object, ...]:
    return port.guid, port.state, port.lid, port.pkeys, port.subnet_prefix


def _is_only_limited(port: Port) -> bool:
    """Such a port may not talk to itself, so only a peer can prove it."""
    keys = port.pkeys if port.is_infiniband else None
    return bool(keys) and not any(int(key, 16) & MEMBERSHIP_BIT for key in keys or ())
