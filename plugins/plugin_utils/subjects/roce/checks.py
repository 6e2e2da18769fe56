"""Errors in rdma_roce that show before any host is contacted."""

from collections.abc import Iterator

from ....module_utils.network.interface import host_part
from ...core.inventory import InvalidVariable, Inventory
from ..ipoib.api import IpoibSettings
from ..opensm.api import unknown_port_name
from .variables import RoceSettings


def addresses_differ(inventory: Inventory) -> Iterator[InvalidVariable]:
    rails = {name: entries for name, each in inventory.hosts.items() if (entries := RoceSettings.of(each).roce)}
    owners = {
        host_part(address): f"in {name}'s rdma_ipoib"
        for name, settings in (inventory.hosts.items() if rails else ())
        for entry in IpoibSettings.of(settings).ipoib
        for address in entry.address
    }
    for name, entries in rails.items():
        own = set()
        for ip in (host_part(address) for entry in entries for address in entry.address):
            if ip in own:
                yield InvalidVariable(name, "rdma_roce", f"{ip} is given twice; keep one")
            elif ip in owners:
                yield InvalidVariable(name, "rdma_roce", f"{ip} is {owners[ip]} too; give each interface its own")
            own.add(ip)
            owners.setdefault(ip, f"{name}'s")


def entries_name_ports(inventory: Inventory) -> Iterator[InvalidVariable]:
    for name, settings in inventory.hosts.items():
        places: dict[object, int] = {}
        for position, entry in enumerate(RoceSettings.of(settings).roce):
            request = entry.as_request()
            for unknown in (each for each in request.match.name if each not in settings.port_names):
                problem = unknown_port_name(unknown, settings.port_names)
                yield InvalidVariable(name, f"rdma_roce[{position}].match.name", problem)
            first = places.setdefault((request.match, request.vlan), position)
            if first != position:
                problem = f"has the same match and VLAN as entry {first}; give each rail a match for its own port"
                yield InvalidVariable(name, f"rdma_roce[{position}]", problem)
