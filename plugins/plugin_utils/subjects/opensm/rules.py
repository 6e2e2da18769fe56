"""Rules about ports that no subnet manager serves, and about their P_Keys."""

from collections import Counter
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.base.hardware import VIRTUAL
from ....module_utils.devices.ports import MEMBERSHIP_BIT, NO_GUID, Port
from ....module_utils.subjects.opensm import binding, guards, layouts, options
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS, is_silent, umad_missing
from ....module_utils.subjects.opensm.keys import spell
from ...core.cluster import Cluster, Host
from .deployment import Deployment
from .masters import allowed_ports, as_sm_host, bound_guids
from .members import partitions_stated, sm_hosts
from .sm_options import plain_options
from .variables import SM_GROUP, OpensmSettings

_ACTIVE = "an ACTIVE port"


def unserved_ports(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    names, start = sm_hosts(cluster.inventory), _how_to_start(cluster)
    served, stuck = _count_similar_ports(cluster)
    for name, host in cluster.hosts.items():
        facts = OPENSM_FACTS.of(host.survey)
        ports = [port for port in _fabric_ports(host) if port.has_link and port.state]
        if ports and facts.umad is False:
            yield name, umad_missing(WHOLE_HOST, ERROR if name in names or facts.enabled else WARNING)
        for port in ports:
            if not port.is_active:
                # Two against two may well be two cables, each a fabric of its own. One port alone is on no such cable.
                same_fabric = stuck[port.name] == 1 or served[port.name] > stuck[port.name]
                yield name, _why_not_active(host, port, start, served[port.name] if same_fabric else 0)


def silent_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """Finds ACTIVE ports whose SM has died. A healthy SM with an M_Key ignores sminfo too."""
    silent = [
        (host, port)
        for host in cluster.hosts.values()
        for port in _fabric_ports(host)
        if port.is_active and is_silent(OPENSM_FACTS.of(host.survey).masters, port) and _sends_queries(host, port)
    ]
    stopped = {
        port.lid for host, port in silent if port.lid == port.sm_lid and OPENSM_FACTS.of(host.survey).processes == []
    }
    protected, start = _is_protected(cluster), _how_to_start(cluster)
    # The inventory only tells whether its own SMs have an M_Key.
    must_answer = bool(sm_hosts(cluster.inventory)) and not protected
    for host, port in silent:
        seen = f"the port is still ACTIVE, but its subnet manager (LID {port.sm_lid}) does not answer"
        finding = Finding("no-subnet-manager", port.name, seen, "a master that answers sminfo", start)
        if must_answer or port.sm_lid in stopped:
            yield host.name, finding
        elif not protected:
            seen += ": it has stopped, or an M_Key protects it"
            fix = f"check whether that SM runs; if none does, {start}"
            yield host.name, finding._replace(seen=seen, fix=fix, severity=WARNING)


def _is_protected(cluster: Cluster) -> bool:
    """Whether an M_Key protects the fabric, by the inventory's options or those of a running opensm."""
    for name in sm_hosts(cluster.inventory):
        given = OpensmSettings.of(cluster.inventory.hosts[name]).sm_options
        settings = {option: values[0] for option, values in plain_options(given).items()}
        has_key = bool(options.number(given["m_key"][0].reveal())) if given.get("m_key") else False
        if options.hides_from_queries(
            settings, has_key and name in cluster.hosts and OPENSM_FACTS.of(cluster.hosts[name].survey).vendor_unit
        ):
            return True
    return any(
        options.hides_from_queries(options.parse(text), facts.vendor_unit and "m_key" in facts.keys_set.get(path, ()))
        for facts in (
            OPENSM_FACTS.of(host.survey) for host in cluster.hosts.values() if OPENSM_FACTS.of(host.survey).processes
        )
        for path, text in facts.files.items()
        if layouts.is_option_file(path)
    )


def _how_to_start(cluster: Cluster) -> str:
    if names := sm_hosts(cluster.inventory):
        return f"start opensm on {names[0]}: ansible-playbook linkup.rdma.provision, or systemctl restart opensm there"
    return "put a host of this fabric in the group subnet_managers and provision, or enable the switch's SM"


def _count_similar_ports(cluster: Cluster) -> tuple[Counter[str], Counter[str]]:
    """By port name, how many hosts have it ACTIVE under a live master, and how many stuck with a link."""
    served, stuck = Counter[str](), Counter[str]()
    for host in cluster.hosts.values():
        for port in _fabric_ports(host):
            served[port.name] += port.is_active and bool(OPENSM_FACTS.of(host.survey).masters.get(port.name))
            stuck[port.name] += port.has_link and not port.is_active
    return served, stuck


def _why_not_active(host: Host, port: Port, start: str, served_peers: int) -> Finding:
    facts, seen = OPENSM_FACTS.of(host.survey), f"the link is up, and the port stays in {port.state}"
    if port.node_guid == NO_GUID:
        fix = "give it a node and a port GUID (for a virtual function: ip link set ... vf N node_guid), then rebind it"
        return Finding("guid-unset", port.name, f"{seen}; its GUID is zero", "a GUID of its own", fix)
    if _is_function_of_active_port(host, port):
        fix = "use an SM with SR-IOV support (the vendor's opensm, virt_enabled 2), and check the function's GUIDs"
        return Finding("vf-sm-no-virtualization", port.name, f"{seen}; it is a virtual function", _ACTIVE, fix)

    bound = bound_guids(host)
    master = facts.masters.get(port.name) or facts.local.get(port.name)
    log = f"read {layouts.log_file(port.guid or 'GUID')}, then systemctl restart opensm"
    if port.guid in bound and is_silent(facts.local, port):
        return Finding("sm-bind-failed", port.name, f"{seen}; opensm runs for it, but does not answer", _ACTIVE, log)
    if master or port.guid in bound:
        seen += f", although a subnet manager runs on {master.guid if master else 'it'}"
        return Finding("port-not-activated", port.name, seen, _ACTIVE, "read that SM's log for this port's GUID")
    if bound:
        seen += f"; opensm runs on this host, but on {', '.join(sorted(map(str, bound)))}"
        fix = "allow this port in rdma_sm_ports and provision, which starts one instance for each fabric"
        return Finding("sm-wrong-port", port.name, seen, f"opensm on {port.guid}", fix)
    if absent := _absent_guids(host):
        seen += f"; opensm is set to bind to {', '.join(absent)}, which is no InfiniBand port of this host"
        return Finding("sm-bind-failed", port.name, seen, f"opensm on {port.guid}", "provision again, to bind it anew")
    if served_peers:
        seen += f", although a subnet manager serves {port.name} of {served_peers} other host(s)"
        fix = f"check that the cable leads to their fabric, then read that SM's log for {port.guid}"
        return Finding("port-not-activated", port.name, seen, _ACTIVE, fix)
    return Finding("no-subnet-manager", port.name, f"{seen}: no subnet manager has set it up", _ACTIVE, start)


def idle_sms(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    for host in (cluster.hosts[name] for name in sm_hosts(cluster.inventory) if name in cluster.hosts):
        facts = OPENSM_FACTS.of(host.survey)
        adapters = as_sm_host(host).adapters
        if not binding.candidates(adapters):
            # Whatever opensm says or does on such a host follows from this. A port that is to be switched is told so.
            if host.survey.ports and all(entry.mode != "ib" for entry in host.settings.ports):
                yield host.name, binding.no_port(adapters)._replace(severity=WARNING)
            continue
        if not allowed_ports(host):
            yield host.name, binding.no_port(adapters)._replace(severity=WARNING)
        if host.survey.system.family and (stray := guards.stray_process(as_sm_host(host))):
            yield host.name, stray._replace(severity=WARNING)
        fabrics: dict[str, list[Port]] = {}
        for port in allowed_ports(host) if facts.processes is not None else ():
            if master := facts.masters.get(port.name):
                fabrics.setdefault(master.guid, []).append(port)
        for ports in fabrics.values():
            if bound_guids(host).isdisjoint(port.guid for port in ports):
                seen = "opensm does not run on this port, so the host cannot take over"
                fix = "provision again, or systemctl restart opensm"
                yield host.name, Finding("sm-not-running", ports[0].name, seen, "a master or a standby", fix, WARNING)


def duplicate_guids(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    holders: dict[str, list[tuple[str, Port]]] = {}
    for name, host in cluster.hosts.items():
        for port in host.survey.ports:
            if port.is_infiniband and port.guid:
                holders.setdefault(port.guid, []).append((name, port))
    for guid, ports in holders.items():
        for at, (name, port) in enumerate(ports if len(ports) > 1 else ()):
            other, twin = ports[at - 1]
            fix = "restore the GUID on the card's label (mstflint -d PCI --guid GUID sg), and reset the card"
            seen = f"{twin.name} of {other} also has the GUID {guid}"
            yield name, Finding("duplicate-guid", port.name, seen, "a GUID of its own", fix)


def wrong_keys(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    if not partitions_stated(cluster.inventory):
        return
    deployment = Deployment.of(cluster)
    names = {rule.key: rule.name for rule in deployment.rules}
    ours = bool(sm_hosts(cluster.inventory))

    def named(keys: list[int]) -> str:
        return ", ".join(f"{spell([key])} ({names.get(key & ~MEMBERSHIP_BIT, 'not in the inventory')})" for key in keys)

    for name, host in cluster.hosts.items():
        fix = (
            f"run provision with --limit {SM_GROUP},{name}" if ours else "set the port's partitions on the fabric's SM"
        )
        for port in _fabric_ports(host):
            found = deployment.mismatches.get((name, port.name))
            if found is None:
                continue
            table = [int(key, 16) for key in port.pkeys or ()]
            wanted = spell(sorted(deployment.expected.of(port.guid or "", port.lid == port.sm_lid, bool(port.virtual))))
            # A full key does all that the limited one does; it is reported below as unexpected.
            missing = [key for key in found.missing if key | MEMBERSHIP_BIT not in table]
            if missing:
                yield name, Finding("pkey-missing", port.name, f"the port lacks {named(missing)}", wanted, fix)
            elif found.not_first:
                yield name, Finding("pkey-missing", port.name, f"{named([found.not_first])} is not first", wanted, fix)
            extra = [key for key in found.extra if key | MEMBERSHIP_BIT not in found.missing]
            if extra:
                seen = f"the port has {named(extra)}, which the inventory does not give it"
                yield name, Finding("pkey-unexpected", port.name, seen, wanted, fix, ERROR if ours else WARNING)


def _fabric_ports(host: Host) -> list[Port]:
    return [wanted.port for wanted in host.wanted_ports if wanted.port.is_infiniband]


def _sends_queries(host: Host, port: Port) -> bool:
    is_function = any(card.pci == port.card and card.kind == VIRTUAL for card in host.survey.cards)
    return not is_function and port.has_smi is not False and binding.is_managed_by_opensm(port)


def _is_function_of_active_port(host: Host, port: Port) -> bool:
    """Inside a virtual machine the parent cannot be seen."""
    parents = {card.parent for card in host.survey.cards if card.pci == port.card} - {None}
    return bool(port.virtual or parents) and all(other.is_active for other in host.survey.ports if other.pci in parents)


def _absent_guids(host: Host) -> list[str]:
    if not (OPENSM_FACTS.of(host.survey).enabled and host.survey.system.family):
        return []
    configured = binding.configured_guids(as_sm_host(host).layout, OPENSM_FACTS.of(host.survey))
    present = {port.guid for port in host.survey.ports if port.is_infiniband}
    return [guid for guid in configured if options.number(guid) and guid not in present]
