"""Rules about the QoS of RoCE ports."""

from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding, InvalidValue
from ....module_utils.devices.port_options import parse_requests
from ....module_utils.devices.ports import Port
from ....module_utils.devices.selection import is_excluded, matching
from ....module_utils.network.interface import ROCE
from ....module_utils.subjects.roce.dcb import Dcb
from ....module_utils.subjects.roce.facts import ROCE_FACTS, ethernet_ports
from ....module_utils.subjects.roce.qos import default_priority, parse_qos
from ....module_utils.subjects.roce.qos_compare import OWNED, compare_qos, spell_priorities
from ...core.cluster import Host
from ...core.reapply import REAPPLY_FACTS, not_persistent
from .desired import WantedQos, network_of, wanted_qos
from .variables import RoceSettings


def differences(host: Host) -> Iterator[Finding]:
    """From the inventory, or where that is silent from what the host applies at boot."""
    is_stated = RoceSettings.of(host.settings).roce_qos is not None
    wanted = wanted_qos(host) if is_stated else stored_qos(host)
    if wanted is None:
        return
    yield from wanted.work.obstacles
    for port in wanted.ports:
        if settings := [each for each in wanted.work.settings if each.port == port]:
            fix = "run linkup.rdma.provision" if is_stated else "run linkup-reapply on the host, and see what it says"
            if is_stated and any(each.flaps for each in settings):
                fix += " without --tags; a change of PFC takes the link down briefly"
            seen = "; ".join(map(str, settings))
            yield Finding("roce-qos-differs", port.name, seen, f"the settings for {wanted.qos.mode}", fix)
    if not (wanted.work.settings or host.recorded.missing):
        yield from filter(None, [not_persistent(host, ROCE, wanted.entry)])


def stored_qos(host: Host) -> WantedQos | None:
    entry, facts = REAPPLY_FACTS.of(host.survey).entry(ROCE), ROCE_FACTS.of(host.survey).qos
    if entry is None or not facts.asked:
        return None
    try:
        qos, requests = parse_qos(entry.options.get("qos")), parse_requests(entry.options.get("ports"))
    except (InvalidValue, TypeError):
        # A newer Linkup, or a hand, has written what this one cannot read.
        return None
    ports = [port for each in requests for port in matching(each.match, ethernet_ports(host.survey.ports), [])]
    return WantedQos(qos, ports, compare_qos(qos, ports, facts))


def pfc_without_tos(host: Host) -> Iterator[Finding]:
    """Only a warning without rdma_roce_qos, since each program may set its own ToS, as UCX does."""
    facts = ROCE_FACTS.of(host.survey).qos
    severity = ERROR if RoceSettings.of(host.settings).wanted_qos else WARNING
    for port in _ports_with_dcb(host):
        tos = visible_tos(host, port)
        has_vlans = bool(network_of(host).children_on(port.guid or ""))
        for dcb in facts.dcb_of(port).values():
            # A card that trusts PCP takes the priority from the VLAN tag.
            if not dcb.pfc or (has_vlans and not dcb.priorities) or priority_of(tos or 0, dcb) in dcb.pfc:
                continue
            cause = "no ToS is visible" if tos is None else f"the ToS is {tos}"
            cause += "" if dcb.priorities else " and the card does not trust DSCP"
            seen = (
                f"PFC is on for {spell_priorities(dcb.pfc)}, but {cause}. Data then uses priority "
                f"{priority_of(tos or 0, dcb)}, which has neither PFC nor global pause"
            )
            fix = "set rdma_roce_qos: lossless and provision, or turn PFC off"
            yield Finding("roce-pfc-without-tos", port.name, seen, "data on a priority with PFC", fix, severity)
            break


def pasted_owners(host: Host) -> Iterator[Finding]:
    for name, dcb in ROCE_FACTS.of(host.survey).pasted.items():
        if dcb.by_host is False:
            seen = f"the card's firmware owns DCBX on {name}, so the switch may overwrite what the host sets"
            fix = "compare these settings with the switch's, or set LLDP_NB_DCBX_P1 to false in the card"
            yield Finding(OWNED, WHOLE_HOST, seen, "one owner of the QoS", fix, WARNING)


def qos_summaries(host: Host) -> Iterator[tuple[Port, str]]:
    """Each linked port's QoS in a few words, to compare with similar hosts. Empty where the inventory states it."""
    for port in () if RoceSettings.of(host.settings).wanted_qos else _ports_with_dcb(host):
        tos = visible_tos(host, port) or 0
        dcb = next(iter(ROCE_FACTS.of(host.survey).qos.dcb_of(port).values()))
        trust = "DSCP" if dcb.priorities else "PCP"
        yield port, f"ToS {tos} on priority {priority_of(tos, dcb)}, trust {trust}, PFC {spell_priorities(dcb.pfc)}"


def visible_tos(host: Host, port: Port) -> int | None:
    """The vendor's setting overrules every program, and so also RDMA-CM's default."""
    facts = ROCE_FACTS.of(host.survey).qos
    verbs = facts.verbs_tos(port)
    return facts.cm_tos(port) if verbs is None else verbs


def priority_of(tos: int, dcb: Dcb) -> int:
    return dcb.priorities.get(tos >> 2, default_priority(tos >> 2)) if dcb.priorities else 0


def _ports_with_dcb(host: Host) -> list[Port]:
    facts = ROCE_FACTS.of(host.survey).qos
    linked = (port for port in ethernet_ports(host.survey.ports) if port.has_link and facts.dcb_of(port))
    return [port for port in linked if not is_excluded(port, host.settings.port_requests)] if facts.dcb else []
