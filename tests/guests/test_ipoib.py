"""IPoIB on the real ib_ipoib, opensm and network managers, over the adapters of lab.ibstub."""

import contextlib
import json
from pathlib import Path

import ansible
import pytest

from lab import ibstub
from lab.guests.rack import CHECKOUT, running_rack
from lab.guests.unpacking import unpack_packages
from lab.rack import wait_until

GUID = ibstub.PORT_GUIDS[0]
PARTITIONS = """Default=0x7fff,ipoib: ALL=full;
storage=0x0010,ipoib,mtu=5: ALL=full;
dark=0x0030: ALL=full;
"""
PORT = {"match": {"guid": GUID}}
PARENT = {**PORT, "address": ["10.10.0.1/24", "fd00:10::1/64"], "mode": "connected"}
STORAGE = {**PORT, "pkey": "0x0010", "address": ["10.20.0.1/24", "fd00:20::1/64"], "mtu": 4092}
# What the kernel shows for them: key, mode, MTU and addresses.
LIVE_PARENT = ("0xffff", "connected", 65520, ["10.10.0.1/24", "fd00:10::1/64"])
LIVE_STORAGE = ("0x8010", "datagram", 4092, ["10.20.0.1/24", "fd00:20::1/64"])
OTHER_MANAGERS = [("ifupdown", "ifupdown", "networking"), ("networkmanager", "network-manager", "NetworkManager")]


@pytest.fixture(scope="module")
def rack():
    with running_rack(installed=True) as rack:
        prepare(rack.node01)
        yield rack


def prepare(guest):
    guest.write("/etc/opensm/partitions.conf", PARTITIONS)
    # With these the module runs without a playbook around it, which is much quicker.
    guest.copy(Path(ansible.__file__).with_name("module_utils"), "/opt/python/ansible/module_utils")
    guest.write("/opt/python/ansible/__init__.py", "")
    for item in ("modules", "module_utils"):
        guest.copy(CHECKOUT / "plugins" / item, f"/opt/python/plugins/{item}")
    ibstub.install(guest)
    ibstub.load(guest)


def configure(guest, *interfaces, environment="", **options):
    arguments = json.dumps({"ANSIBLE_MODULE_ARGS": {"interfaces": interfaces, "timeout": 120, **options}})
    done = guest.run(f"cd /opt/python; {environment} python3 -m plugins.modules.ipoib", stdin=arguments, check=False)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def live(guest):
    """Children and addressed interfaces, by `ip`. One on another port, or with no carrier, is only named."""
    found = []
    for link in json.loads(guest.run("ip -json -details address show").stdout):
        addresses = [f"{a['local']}/{a['prefixlen']}" for a in link["addr_info"] if a["scope"] == "global"]
        if link["link_type"] == "infiniband" and (addresses or "link" in link):
            info = link["linkinfo"]["info_data"]
            works = link["address"].replace(":", "").endswith(GUID[2:]) and "LOWER_UP" in link["flags"]
            found.append((info["key"], info["mode"], link["mtu"], sorted(addresses)) if works else (link["ifname"],))
    return sorted(found)


def settles_on(guest, *expected):
    with contextlib.suppress(TimeoutError):
        wait_until(lambda: live(guest) == sorted(expected), timeout=180)
    assert live(guest) == sorted(expected)


def changes(guest, *interfaces, **options):
    result = configure(guest, *interfaces, **options)
    assert result["findings"] == []
    return result["changed"]


def remove_all(guest):
    assert changes(guest)
    assert live(guest) == []
    assert guest.run("find /etc -name '*linkup-ipoib*'").stdout == ""


def test_the_role_makes_a_child_that_networkd_keeps(rack):
    guest = rack.node01
    partitions = [{"name": "storage", "pkey": "0x0010", "full": "all", "ipoib": {"mtu": 4096}}]
    entries = [PARENT, {**PORT, "partition": "storage", "address": STORAGE["address"]}]
    variables = {"rdma_default_partition": "full", "rdma_partitions": partitions}
    rack.write_inventory(variables, hosts={"node01": {"rdma_ipoib": entries}})
    play = rack.folder / "play.yml"
    play.write_text("- {hosts: node01, gather_facts: false, roles: [linkup.rdma.ipoib]}")
    run = rack.playbook(play)
    assert run.returncode == 0, run.stdout
    assert live(guest) == [LIVE_STORAGE, LIVE_PARENT]

    guest.run("systemctl restart systemd-networkd")
    settles_on(guest, LIVE_STORAGE, LIVE_PARENT)

    # The interfaces are made anew from the files alone, and on the same port although it has the other's name.
    ibstub.load(guest, swap_names=True)
    settles_on(guest, LIVE_STORAGE, LIVE_PARENT)
    remove_all(guest)


def test_a_child_is_made_beside_a_parent_that_is_someone_elses_and_carries_ssh(rack):
    guest, theirs = rack.node01, "/etc/systemd/network/20-site.network"
    guest.write(theirs, "[Match]\nName=ib?\nPath=platform-lab-adapter.0\n[Network]\nAddress=192.0.2.1/24\n")
    guest.run("networkctl reload")
    site = ("0xffff", "datagram", 2044, ["192.0.2.1/24"])
    settles_on(guest, site)
    over_parent, over_child = (f"SSH_CONNECTION='{net}.9 40000 {net}.1 22'" for net in ("192.0.2", "10.20.0"))
    assert changes(guest, STORAGE, environment=over_parent)
    ibstub.load(guest)
    settles_on(guest, LIVE_STORAGE, site)

    # Taking over the parent would cut a connection to its child, too.
    refused = configure(guest, PARENT, STORAGE, adopt=True, environment=over_child)
    assert ([finding["code"] for finding in refused["findings"]], refused["changed"]) == (
        ["ipoib-cuts-connection"],
        False,
    )
    assert changes(guest)
    assert live(guest) == [site]
    guest.run(f"rm {theirs}; networkctl reload; ip address flush to 192.0.2.1")


@pytest.mark.parametrize(("manager", "package", "unit"), OTHER_MANAGERS)
def test_another_manager_keeps_a_child(rack, manager, package, unit):
    guest = rack.node01
    guest.write("/etc/NetworkManager/conf.d/lab.conf", "[keyfile]\nunmanaged-devices=interface-name:eth*\n")
    guest.write("/etc/network/interfaces", "source /etc/network/interfaces.d/*\n")
    unpack_packages(guest, [package])
    guest.run(f"systemctl start {unit}")
    assert changes(guest, PARENT, STORAGE, manager=manager)
    assert live(guest) == [LIVE_STORAGE, LIVE_PARENT]

    ibstub.load(guest)
    guest.run(f"systemctl restart {unit}")
    settles_on(guest, LIVE_STORAGE, LIVE_PARENT)
    assert not changes(guest, PARENT, STORAGE)
    remove_all(guest)
    guest.run(f"systemctl stop {unit}")
