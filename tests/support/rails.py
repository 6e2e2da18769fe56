"""Hosts with two rails and a storage port, for the unit tests of tenants."""

from .hosts import HostBuilder
from .ipoib import add_link, running

SLOTS = ("0000:1a:00.0", "0000:3a:00.0", "0000:c1:00.0")
PORTS = [
    {"name": "rails", "match": {"model": "ConnectX-7"}},
    {"name": "storage", "match": {"model": "ConnectX-6"}},
]


def port_guid(host, card):
    return f"{0x0002C90400000001 + (host << 16) + (card << 8):#018x}"


def rail_host(number, cards=(0, 1, 2), slots=SLOTS, ports=None, **port):
    """`cards` has each slot's serial number, or None. `ports` has more arguments of `HostBuilder.port`, by slot."""
    host = HostBuilder()
    for slot, card in enumerate(cards):
        if card is not None:
            guid = int(port_guid(number, card), 16)
            host.card(slots[slot], "15b3:101b" if slot == 2 else "15b3:1021", driver="mlx5_core")
            host.port(
                f"mlx5_{slot}", guid=guid, lid=100 + number * 10 + slot, **{**port, **(ports or {}).get(slot, {})}
            )
            for spare in range(4, 10):
                host.text(f"/sys/class/infiniband/mlx5_{slot}/ports/1/pkeys/{spare}", "0x0000\n")
            add_link(host, f"ib{slot}", guid=guid)
    return running(host.stack(), "networkd")
