"""Adds IPoIB interfaces and network managers to a HostBuilder's evidence."""

from ansible_collections.linkup.rdma.plugins.module_utils.network.facts import UNITS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.compare import Desired, compare
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.request import parse_interfaces
from support.hosts import healthy

GUID = 0x0002C90300000011


def add_link(host, name="ib0", *, guid=GUID, parent=None, pkey=0xFFFF, addresses=(), connected=False, **files):
    """`connected` says whether the driver offers that mode. A child is as netlink makes it: no pkey or mode file."""
    index = host.texts.get(f"/sys/class/net/{name}/ifindex") or str(len(host.texts))
    hardware = connected << 159 | 0x48 << 128 | 0xFE80 << 112 | guid
    files = {
        "type": 32,
        "address": hardware.to_bytes(20, "big").hex(":"),
        "broadcast": (0x00FFFFFFFF12401B << 96 | pkey << 80 | 0xFFFFFFFF).to_bytes(20, "big").hex(":"),
        "ifindex": index,
        "iflink": host.texts[f"/sys/class/net/{parent}/ifindex"] if parent else index,
        "mtu": 2044,
        "flags": "0x1003",
        "carrier": 1,
        **({} if parent else {"mode": "datagram", "pkey": hex(pkey)}),
        **files,
    }
    for file, value in files.items():
        host.text(f"/sys/class/net/{name}/{file}", str(value))
    return set_addresses(host, name, addresses)


def set_addresses(host, name, addresses):
    before = host.outputs.get(("ip-addresses", ""))
    others = [line for line in before.stdout.splitlines() if line.split()[1] != name] if before else []
    rows = [f"7: {name}    {'inet6' if ':' in each else 'inet'} {each} scope global {name}" for each in addresses]
    return host.output("ip-addresses", "\n".join(others + rows))


def running(host, *backends, systemd=252):
    host.output("network-managers", "".join("active\n" if name in backends else "inactive\n" for name in UNITS))
    host.text("/etc/network/interfaces", "source /etc/network/interfaces.d/*\niface lo inet loopback\n")
    if "ifcfg" in backends:
        host.entry("/etc/sysconfig/network-scripts/ifup-ib", 0o755)
    return host.output("networkd-version", f"systemd {systemd} ({systemd})\n")


def ipoib_host(backend="networkd", guid=GUID, pkeys=(0xFFFF, 0x8010), **link):
    """A healthy host with one parent interface. Takes the arguments of `add_link`."""
    return running(add_link(healthy(guid=guid, pkeys=pkeys), guid=guid, **link), backend)


def work_on(host, *interfaces, **options):
    survey = host.survey()
    return compare(Desired(parse_interfaces(interfaces), **options), survey.ports, IPOIB_FACTS.of(survey))


def lines_of(work):
    return [change.text for change in work.changes()]


def configured(host, *interfaces, **options):
    """The host as a run that succeeded leaves it."""
    work = work_on(host, *interfaces, **options)
    for change in work.files:
        host.without(change.path) if change.after is None else host.text(change.path, change.after)
    for each in work.wanted:
        if each.is_child:
            add_link(host, each.name, guid=int(each.guid, 16), parent=each.parent, pkey=int(each.key, 16))
        set_addresses(host, each.name, each.addresses)
        host.text(f"/sys/class/net/{each.name}/mtu", str(each.mtu or 2044))
        host.text(f"/sys/class/net/{each.name}/mode", each.mode)
    return host
