"""The variables of the manual and of inventories/, read from there and provisioned on sandboxes with fitting cards."""

import re

import pytest
import yaml

from lab.rack import CardSpec, HostSpec, wait_until
from support.command import CHECKOUT
from support.firmware import CX6, new_images
from support.manual import Section
from support.site import Site, on_sandboxes, results
from support.subnets import addresses, guid_of, keys_of, opensm_pids

PROVISION = "ansible-playbook -i hosts.yml linkup.rdma.provision"
STORAGE, COMPUTE = {0x7FFF, 0x8010}, {0x7FFF, 0x0010, 0x8020}


def example(page, heading):
    return Section(f"docs/{page}.md", heading).block("yaml")


def copy_inventory(name, site, folder="", **options):
    source = CHECKOUT / "inventories" / name
    for path in source.rglob("*.yml"):
        site.write(folder + str(path.relative_to(source)), on_sandboxes(path.read_text(), **options))


def all_proven(*names):
    return {name: ["proven"] for name in names}


def assert_keys(rack, wanted):
    """A standby that ruled for a moment keeps the master's key until the next sweep."""
    wait_until(lambda: sum(0xFFFF in keys_of(host) for host in rack) == 1, 120)
    assert {host.name: keys_of(host) for host in rack} == wanted


def priority_of(manager):
    return int(re.search(r"priority (\d+)", manager.run("sminfo -D 0").stdout)[1])


def options_of(manager):
    return set(manager.read("/etc/opensm/opensm.conf").splitlines())


def test_the_rack_of_the_readme(make_rack):
    names = ["head1", "head2", "store1", "store2", "node01", "node02"]
    rack = make_rack([*map(HostSpec, names), HostSpec("node03", [CardSpec(guid=0x0002C90300000031)])])
    site = Site(rack)
    _install, copy, check, _rehearse, provision = Section("README.md", "On a real rack").commands()
    copy_inventory("rack", site, "inventories/rack/")
    site.run(copy)
    assert site.run(check) == "The inventory is valid: 7 hosts.\n"
    rack["node03"].power_off()

    printed = site.run(provision, status=2)
    assert results(printed) == all_proven(*names)
    assert re.findall(r"^error (.*)", printed, re.MULTILINE) == ["host-unreachable: node03"]
    rack["node03"].power_on()
    rack.wait_until_active()
    assert_keys(rack, dict(zip(rack.hosts, [{0xFFFF}, {0x7FFF}, STORAGE, STORAGE, *[COMPUTE] * 3], strict=True)))
    assert [priority_of(rack[name]) for name in names[:2]] == [15, 10]
    assert [addresses(rack[name]) for name in names[2:]] == [
        {f"10.10.0.{number}/24": "ib0.8010"} for number in (11, 12, 101, 102)
    ]


def test_two_hosts_back_to_back_change_their_mode_together(make_rack):
    rack = make_rack([HostSpec(name, [CardSpec(mode="eth")]) for name in ("left", "right")])
    site = Site(rack)
    copy_inventory("back-to-back", site)
    assert results(site.run(PROVISION)) == all_proven("left", "right")
    assert [(host.cards[0].modes, host.cards[0].count("reset")) for host in rack] == [(["ib"], 1)] * 2
    assert [addresses(host) for host in rack] == [{"10.10.0.1/24": "ib0"}, {"10.10.0.2/24": "ib0"}]
    assert [bool(opensm_pids(host)) for host in rack] == [True, False]


def address_ethernet(host, number):
    """As the user must, for RoCE."""
    for subnet, name in enumerate(re.findall(r"^\d+: (\w+):.*link/ether", host.run("ip -o link").stdout, re.MULTILINE)):
        host.run(f"ip address add 10.{subnet}.0.{number}/24 dev {name} && ip link set {name} up")


def test_the_roce_inventory_needs_no_manager_and_its_gids_can_be_listed(make_rack):
    rack = make_rack([HostSpec("gpu01", [CardSpec("ConnectX-6 Dx")])])
    site, host = Site(rack), rack["gpu01"]
    copy_inventory("roce", site, most=1)
    address_ethernet(host, 1)
    assert results(site.run(PROVISION)) == {"gpu01": ["proven", "proven"]}
    assert (host.exists("/usr/sbin/opensm"), host.cards[0].log) == (False, [])

    types, gids = (host.run(line).stdout for line in Section("docs/roce.md", "Addresses and GIDs").commands())
    of_version_2 = re.findall(r"mlx5_0/ports/1/gid_attrs/types/(\d+):RoCE v2", types)
    of_the_address = re.findall(r"mlx5_0/ports/1/gids/(\d+):[0:]+ffff:0a00:0001", gids)
    assert set(of_version_2) & set(of_the_address) == {"3"}


def test_cards_get_their_firmware_and_modes_and_ethernet_takes_a_second_run(make_rack):
    """Three pages' examples, each on a host of its own."""
    dual_port = CardSpec(ports=2, psid="MT_0000000225")
    cards = {"firmware": CardSpec(mode="eth"), "roce": CardSpec(mode="ib"), "ports": dual_port}
    rack = make_rack([HostSpec(name, [card]) for name, card in cards.items()])
    site = Site(rack)
    site.write("hosts.yml", "subnet_managers:\n  hosts:\n    firmware:\nall:\n  hosts:\n    ports:\n    roce:\n")
    site.write("host_vars/firmware.yml", example("firmware", "Firmware and port modes"))
    site.write("host_vars/ports.yml", example("inventory", "Which ports must work"))
    site.write("host_vars/roce.yml", example("roce", "RoCE"))
    new_images(site.folder / "firmware", CX6)

    assert results(site.run(PROVISION, status=2)) == {
        "firmware": ["proven"],
        "ports": ["firmware-pending-reset"] * 2,
        "roce": ["roce-gid-unusable"],
    }
    assert [(host.cards[0].running, host.cards[0].modes, host.cards[0].count("reset")) for host in rack] == [
        (CX6.new, ["ib"], 1),
        (CX6.old, ["eth"], 1),
        (CX6.old, ["ib", "ib"], 0),
    ]

    rack["ports"].reboot()
    address_ethernet(rack["ports"], 1)
    address_ethernet(rack["roce"], 2)
    assert results(site.run(f"{PROVISION} --limit ports,roce")) == {"ports": ["proven"] * 2, "roce": ["proven"]}
    assert rack["ports"].cards[0].modes == ["ib", "eth"]


class TestTenants:
    """A fabric whose partitions.conf someone wrote is taken over, and then gets the manual's tenants. In order."""

    MANAGERS = ("head01", "head02")

    @pytest.fixture(scope="class")
    @classmethod
    def site(cls, make_shared_rack):
        """The stranger is in no inventory, and the ESXi host is never contacted."""
        by_guid = {"stranger": 0x0002C90300000011, "esxi": 0x0002C90300000021}
        hosts = [*map(HostSpec, (*cls.MANAGERS, "store01", "node01", "node07"))]
        hosts += [HostSpec(name, [CardSpec(guid=guid)]) for name, guid in by_guid.items()]
        return Site(make_shared_rack(hosts))

    def write_hosts(self, site, newcomers=(), **variables):
        groups = yaml.safe_load(example("subnet-managers", "Subnet managers"))
        groups["subnet_managers"]["vars"]["rdma_sm_options"] |= variables.get("rdma_sm_options", {})
        members = {"storage": ["store01"], "compute": ["node01", *newcomers]}
        groups |= {group: {"hosts": dict.fromkeys(names)} for group, names in members.items()}
        site.write("hosts.yml", yaml.safe_dump(groups))

    def test_an_existing_file_is_taken_over_in_three_steps(self, site):
        rack, section = site.rack, Section("docs/tenants.md", "Taking over an existing file")
        old = f"Default=0x7fff,ipoib: ALL, SELF=full;\nold=0x0030: {guid_of(rack['store01'])}=full;\n"
        rack["head01"].install("opensm")
        rack["head01"].write("/etc/opensm/partitions.conf", old)
        rack.start_subnet_manager("head01")
        keys = {host.name: keys_of(host) for host in rack}
        assert keys["store01"] == {0x7FFF, 0x8030}
        self.write_hosts(site)
        site.write("partitions.conf", old)

        site.run(section.code("linkup partitions --import"))
        site.write("group_vars/all.yml", site.read("partitions.yml").replace(guid_of(rack["store01"]), "storage"))
        site.run(f"{PROVISION} {section.code('-e ')}")

        assert_keys(rack, keys)
        assert rack["head01"].read(f"/etc/opensm/{section.code('before-linkup')}") == old
        assert rack["head01"].read("/etc/opensm/partitions.conf") != old

    def test_the_managers_have_their_priorities_and_options(self, site):
        assert [priority_of(site.rack[name]) for name in self.MANAGERS] == [15, 5]
        for name in self.MANAGERS:
            assert {"sweep_interval 5", "qos TRUE"} <= options_of(site.rack[name])

    def test_the_tenants_get_their_keys_and_addresses(self, site):
        rack = site.rack
        site.write("group_vars/all.yml", example("tenants", "Tenants"))
        site.write("host_vars/store01.yml", example("ipoib", "IP over InfiniBand"))

        assert results(site.run(PROVISION)) == all_proven("head01", "store01", "node01", "head02")
        others = {name: {0x7FFF} for name in ("head02", "node07", "esxi")}
        assert_keys(rack, {"head01": {0xFFFF}, "store01": STORAGE, "stranger": STORAGE, "node01": COMPUTE, **others})
        assert addresses(rack["store01"]) == {
            "10.10.0.5/16": "ib0",
            "10.20.0.5/16": "ib0.8010",
            "fd00:20::5/64": "ib0.8010",
        }
        assert rack["store01"].read("/sys/class/net/ib0.8010/mtu") == "4092\n"

    def test_a_limited_run_takes_in_new_members_and_longer_timers_by_a_reload(self, site):
        rack = site.rack
        pids = [opensm_pids(rack[name]) for name in self.MANAGERS]
        timers = yaml.safe_load(example("subnet-managers", "Takeover and its timers"))
        self.write_hosts(site, newcomers=["node07", "esxi"], **timers)
        site.write("host_vars/esxi.yml", example("troubleshooting", "ESXi and illumos"))
        limit = Section("docs/tenants.md", "Members that a run does not reach").code("--limit ")

        assert results(site.run(f"{PROVISION} {limit}")) == all_proven("head01", "node07", "head02")
        assert [keys_of(rack[name]) for name in ("node07", "esxi", "node01", "store01")] == [*[COMPUTE] * 3, STORAGE]
        assert "sminfo_polling_timeout 5000" in options_of(rack["head02"])
        assert [opensm_pids(rack[name]) for name in self.MANAGERS] == pids

    def test_the_printed_file_is_the_one_that_was_deployed(self, site):
        line = Section("docs/tenants.md", "Printing the file").block("sh")
        assert site.run(line) == site.rack["head01"].read("/etc/opensm/partitions.conf")
        site.run("rm -r .linkup")
        assert site.run(line, status=1) == ""
