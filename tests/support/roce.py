"""Adds RoCE rails, their routes and their QoS to a HostBuilder's evidence."""

from ansible_collections.linkup.rdma.plugins.module_utils.network import routing
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.compare import Desired, compare
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.facts import ROCE_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.request import parse_interfaces
from support.hosts import HostBuilder
from support.ipoib import running, set_addresses

SLOTS = ("0000:1a:00.0", "0000:3c:00.0", "0000:4d:00.0")


def roce_host(rails=2, backend="networkd", number=1, names="rail{}", up=True):
    """Rails with no address, and with the QoS of the factory. `number` tells hosts apart."""
    host = HostBuilder()
    for rail in range(rails):
        device, name, guid = f"mlx5_{rail}", names.format(rail), 0x0202C9FFFE000000 + number * 256 + rail * 16
        host.card(SLOTS[rail], driver="mlx5_core")
        state = {"state": "ACTIVE"} if up else {"state": "DOWN", "physical_state": "Disabled"}
        host.port(device, guid=guid, link_layer="Ethernet", **state)
        host.text(f"/sys/class/infiniband/{device}/ports/1/gid_attrs/ndevs/0", name)
        files = {"address": f"00:02:c9:00:{number:02x}:{rail:02x}", "addr_assign_type": 0, "ifindex": 10 + rail}
        _link(host, name, iflink=10 + rail, flags="0x1003" if up else "0x1002", carrier=int(up), **files)
        set_dcb(set_addresses(host, name, []), name)
    for name in ("ip-routes", "ip-rules", "ip-links"):
        host.output(name, "")
    return running(host.stack(), backend)


def _link(host, name, **files):
    for file, value in {"type": 1, "mtu": 1500, "flags": "0x1003", "carrier": 1, **files}.items():
        host.text(f"/sys/class/net/{name}/{file}", str(value))


def append(host, output, *lines):
    before = host.outputs.get((output, ""))
    return host.output(output, (before.stdout if before else "") + "".join(f"{line}\n" for line in lines))


def set_dcb(host, name, priorities="", pfc=(), cable=7, dcbx="host cee ieee"):
    """As the real dcb prints it. The last output for an interface counts."""
    mask = " ".join(f"{each}:{'on' if each in pfc else 'off'}" for each in range(8))
    lines = [f"$ dcb dcbx show dev {name}", dcbx, f"$ dcb pfc show dev {name}"]
    lines += [f"pfc-cap 8 macsec-bypass off delay {cable}", f"prio-pfc {mask} ", f"$ dcb app show dev {name}"]
    return append(host, "roce-dcb", *lines, *([f"dscp-prio {priorities} "] if priorities else []))


def set_tos(host, rail, tos):
    return host.text(f"/sys/kernel/config/rdma_cm/mlx5_{rail}/ports/1/default_roce_tos", f"{tos}\n")


def lossless(host, rails=2, tos=106, priorities="26:3 48:6", pfc=(3,), **dcb):
    for rail in range(rails):
        set_tos(set_dcb(host, f"rail{rail}", priorities, pfc, **dcb), rail, tos)
    return host


def entries(number=1, rails=2, **more):
    return [
        {"match": {"pci": SLOTS[rail]}, "address": f"10.1.0.{number * 10 + rail}/24", **more} for rail in range(rails)
    ]


def work_on(host, *interfaces, **options):
    survey = host.survey()
    return compare(Desired(parse_interfaces(interfaces), **options), survey.ports, ROCE_FACTS.of(survey).network)


def configured(host, *interfaces, **options):
    """The host as a run that succeeded leaves it."""
    work = work_on(host, *interfaces, **options)
    for change in work.files:
        host.without(change.path) if change.after is None else host.text(change.path, change.after)
    for each in work.wanted:
        if each.vlan:
            _link(host, each.name, ifindex=100 + each.vlan, iflink=host.texts[f"/sys/class/net/{each.parent}/ifindex"])
            append(host, "ip-links", f"9: {each.name}@{each.parent}: <UP> \\    vlan protocol 802.1Q id {each.vlan} <>")
        set_addresses(host, each.name, each.addresses).text(f"/sys/class/net/{each.name}/mtu", str(each.mtu or 1500))
        add_routing(host, each)
    return host


def add_routing(host, interface):
    for route in routing.routes_of(interface):
        words = " ".join(routing.route_arguments(route, interface, interface.name))
        destination, _, rest = words.partition(" ")
        rest = rest.replace(f"table {route.table} dev {interface.name}", f"dev {interface.name} table {route.table}")
        append(host, "ip-routes", f"{'default' if destination.endswith('/0') else destination} {rest} proto static")
    for source, table in routing.rules_of(interface):
        append(host, "ip-rules", f"{table}:\tfrom {source} lookup {table} proto static")
    for key, value in routing.ARP_SETTINGS.items() if interface.table else ():
        append(host, "arp-settings", f"{routing.CONF}/{interface.name}/{key}:{value}")
