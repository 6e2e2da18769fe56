"""Checks each card's settings against the inventory, and against those of similar cards."""

from collections import Counter
from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.mstconfig import link_type_connector
from ....module_utils.maintenance.cards import CardState
from ....module_utils.subjects.card_settings.compare import matched_ports
from ...core.cluster import Cluster, Host
from ...core.text import name_some
from ..firmware.api import cards_of
from .difference import difference_of, foreign_changes
from .variables import CardSettingsVariables

_AT_DEFAULT = "at its default"


def wrong_settings(host: Host) -> Iterator[Finding]:
    difference = difference_of(host)
    # Where the tool was not run, as in a sosreport, nothing says that it is missing.
    yield from (each for each in difference.findings if each.code != "fw-tool-missing")
    yield from (each._replace(severity=WARNING) for each in foreign_changes(host, difference))
    for each in difference.cards:
        if differing := [*each.writes, *each.adopted]:
            seen = "; ".join(map(str, differing[:5])) + (f"; and {len(differing) - 5} more" if differing[5:] else "")
            fix = "run linkup.rdma.provision, first with --check"
            yield Finding("card-setting-mismatch", each.card.pci, seen, "the settings of the inventory", fix, WARNING)


def unmatched_entries(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """An entry may be for other hosts' cards. One that fits no card of any host that has it is probably misspelt."""
    unmatched: dict[str, str] = {}
    matched = set()
    for name in cluster.inventory.enabled:
        host = cluster.hosts.get(name)
        for entry in CardSettingsVariables.of(cluster.inventory.hosts[name]).card_settings:
            is_unknown = host is None or not host.survey.all_ports or not all(c.devices for c in host.survey.cards)
            if is_unknown or (host and matched_ports(entry.parsed, host.survey.ports, host.settings.port_requests)):
                matched.add(str(entry.parsed.match))
            unmatched.setdefault(str(entry.parsed.match), name)
    for match in sorted(unmatched.keys() - matched):
        seen, fix = f"no card of any host has {match}", "correct the match in rdma_card_settings"
        yield unmatched[match], Finding("card-setting-unmatched", WHOLE_HOST, seen, "a card that matches", fix, WARNING)


def differing_cards(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    """The first card of a PSID is compared with the first on other hosts, since a second may have another job."""
    similar: dict[tuple[str, int], list[tuple[str, str, dict[str, str], set[str]]]] = {}
    for host in cluster.working():
        stated = {each.card.pci: each.kept | {w.name for w in each.wanted} for each in difference_of(host).cards}
        seen: Counter[str] = Counter()
        for card, state in cards_of(host):
            if card.psid and state.changed_settings is not None:
                seen[card.psid] += 1
                reading = host.name, card.pci, _running(state), stated.get(card.pci, set())
                similar.setdefault((card.psid, seen[card.psid]), []).append(reading)
    for cards in similar.values():
        yield from _odd_ones(cards)


def _running(state: CardState) -> dict[str, str]:
    """Without port modes, which rdma_ports decides, and without values that only the firmware can change."""
    settings = (item for item in (state.changed_settings or {}).items() if not link_type_connector(item[0]))
    values = ((name, each.current or each.next_boot, each) for name, each in settings)
    return {name: value for name, value, each in values if value != each.default and not each.read_only}


def _odd_ones(cards: list[tuple[str, str, dict[str, str], set[str]]]) -> Iterator[tuple[str, Finding]]:
    odd: dict[tuple[str, str], list[tuple[str, str]]] = {}
    for name in sorted({name for _, _, running, _ in cards for name in running}):
        holders: dict[str, list[tuple[str, str]]] = {}
        for host, pci, running, stated in cards:
            if name not in stated:
                holders.setdefault(running.get(name, _AT_DEFAULT), []).append((host, pci))
        usual = max(holders, key=lambda value: (len(holders[value]), value == _AT_DEFAULT, value), default="")
        others = name_some([host for host, _ in holders.pop(usual, [])])
        for value, places in holders.items():
            for place in places:
                odd.setdefault(place, []).append((f"{name} is {value}", f"{name} {usual}, as on {others}"))
    for (host, pci), ways in odd.items():
        more = f"; and {len(ways) - 8} more" if ways[8:] else ""
        seen, wanted = ("; ".join(column) + more for column in zip(*ways[:8], strict=True))
        fix = "give these settings one value in rdma_card_settings, and provision"
        yield host, Finding("card-settings-differ", pci, f"differs from similar cards: {seen}", wanted, fix, WARNING)
