"""ansible_facts.rdma for the plays that follow Linkup's: the documented part of a survey that was taken anyway."""

from typing import Any

from ...module_utils.base.plain import plain
from ..core.cluster import Host

_SYSTEM = ("distribution", "version", "family", "kernel", "vendor_stack")
_CARD = ("pci", "functions", "devices", "netdevs", "kind", "model", "driver", "psid", "firmware", "numa_node", "pcie")
_PORT = (
    *("device", "port", "connector", "pci", "card", "guid", "node_guid", "state", "physical_state", "link_layer"),
    *("rate_gbps", "lid", "sm_lid", "pkeys", "gids"),
)


def public_facts(host: Host) -> dict[str, Any]:
    survey = host.survey
    wanted = {each.port.name for each in host.wanted_ports}
    return {
        "system": _part(survey.system, _SYSTEM),
        "cards": [_part(card, _CARD) for card in survey.cards],
        "ports": [
            {**_part(port, _PORT), "name": host.name_of(port), "wanted": port.name in wanted} for port in survey.ports
        ],
        "all_cards": survey.all_cards,
        "all_ports": survey.all_ports,
    }


def _part(record: object, keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: plain(getattr(record, key)) for key in keys}
