"""networkctl, with as much of systemd-networkd as IPoIB needs."""

import os
from fnmatch import fnmatch

from . import files_in, kernel, last, read, read_settings, write

FOLDERS = ["/etc/systemd/network", "/run/systemd/network"]
NET = "/sys/class/net"
APPLIED = "/run/systemd/netif/applied"


def networkctl(*arguments):
    if "--version" in arguments:
        return print("systemd 252 (252)")
    verb, *names = [word for word in arguments if not word.startswith("-")]
    if verb == "delete":
        for name in names:
            kernel("ip", "link", "delete", name)
    elif verb in ("reload", "reconfigure"):
        _configure_all()
    else:
        return f"The lab does not emulate: networkctl {verb}"
    return 0


def on_new_interfaces():
    if os.path.exists("/run/systemd/units/systemd-networkd.service"):
        _configure_all()


def _configure_all():
    networks, netdevs = (
        [read_settings([path, *files_in([f"{path}.d"], ".conf")]) for path in files_in(FOLDERS, suffix)]
        for suffix in (".network", ".netdev")
    )
    children = {last(netdev, "NetDev.Name"): netdev for netdev in netdevs if last(netdev, "NetDev.Kind") == "ipoib"}
    names = sorted(os.listdir(NET))
    for name in names:
        network = next((each for each in networks if _matches(each, name)), {})
        _configure(name, network)
        for child in (child for child in network.get("Network.IPoIB", []) if child in children and child not in names):
            pkey, mode = last(children[child], "IPoIB.PartitionKey"), last(children[child], "IPoIB.Mode", "datagram")
            kernel("ip", "link", "add", "link", name, "name", child, "type", "ipoib", "pkey", pkey, "mode", mode)
            names.append(child)


def _matches(network, name):
    address = read(f"{NET}/{name}/address").strip()
    facts = {"Name": name, "MACAddress": address, "PermanentMACAddress": address}
    facts["Type"] = "infiniband" if read(f"{NET}/{name}/type") == "32\n" else "ether"
    tests = {
        key.removeprefix("Match."): " ".join(values) for key, values in network.items() if key.startswith("Match.")
    }
    return bool(tests) and all(
        any(fnmatch(facts.get(key, ""), pattern) for pattern in patterns.split()) for key, patterns in tests.items()
    )


def _configure(name, network):
    addresses = [*network.get("Network.Address", []), *network.get("Address.Address", [])]
    present = kernel("ip", "address", "show", "dev", name).split()
    for address in read(f"{APPLIED}/{name}").split():
        if address not in addresses and address in present:
            kernel("ip", "address", "delete", address, "dev", name)
    write(f"{APPLIED}/{name}", " ".join(addresses))
    if not network:
        return
    mtu = last(network, "Link.MTUBytes")
    kernel("ip", "link", "set", "dev", name, "up", *(["mtu", mtu] if mtu else []))
    for address in addresses:
        kernel("ip", "address", "replace", address, "dev", name)
