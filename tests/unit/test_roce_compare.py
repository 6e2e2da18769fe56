"""RoCE addresses: which interfaces, files, routes and refusals follow from the entries."""

import random
import subprocess
from pathlib import PurePosixPath

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue, Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import kept_lines
from ansible_collections.linkup.rdma.plugins.module_utils.network.configuration import ROWS
from ansible_collections.linkup.rdma.plugins.module_utils.network.facts import UNITS
from ansible_collections.linkup.rdma.plugins.module_utils.network.interface import recorded_in
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.request import parse_interfaces
from support import ipoib
from support.ipoib import lines_of, set_addresses
from support.roce import SLOTS, add_routing, append, configured, entries, roce_host, work_on

ROUTED = {**entries()[0], "address": ["10.1.0.10/24", "fd00::5/64"], "gateway": ["10.1.0.1", "fe80::1"]}
TAGGED = {**entries()[1], "vlan": 100, "mtu": 9000, "gateway": "10.1.0.1", "routes": "10.64.0.0/12"}
DEFAULT_ROUTE = "default via 192.0.2.254 dev rail0 proto dhcp metric 100"


def refusal(host, *interfaces, **options):
    with pytest.raises(Refusal) as caught:
        work_on(host, *interfaces, **options)
    return caught.value.finding


def texts(work):
    return {change.path.rpartition("/")[2]: change.after for change in work.files}


def tables(work):
    return {each.name: each.table for each in work.wanted}


@pytest.mark.parametrize("backend", UNITS)
def test_each_backend_converges_and_removes_all_of_its_files(backend):
    host = roce_host(backend=backend)
    written = work_on(host, ROUTED, TAGGED).files
    for change in written:
        [row, *_] = [row for row in ROWS[::-1] if any(PurePosixPath(change.path).match(glob) for glob in row.paths)]
        assert kept_lines(change.after, row.lines) == change.after
    assert lines_of(work_on(configured(host, ROUTED, TAGGED), ROUTED, TAGGED)) == []
    assert [(change.path, change.after) for change in work_on(host).files] == [(each.path, None) for each in written]
    assert ipoib.work_on(host).files == []


def test_only_several_rails_or_a_gateway_need_tables():
    assert tables(work_on(roce_host(), entries()[0])) == {"rail0": None}
    assert tables(work_on(roce_host(), ROUTED)) == {"rail0": 22000}
    assert tables(work_on(roce_host(), entries()[0], TAGGED)) == {"rail0": 22000, "rail1": None, "rail1.100": 22001}


def test_a_new_rail_leaves_the_others_alone_and_avoids_the_sites_table():
    first, *others = entries(rails=3)
    host = append(configured(roce_host(3), *others), "ip-rules", "100:\tfrom 192.0.2.1 lookup 22002")
    assert [(each.name, each.table) for each in work_on(host, first, *others).started] == [("rail0", 22003)]


@pytest.mark.parametrize("lost", ["ip-routes", "ip-rules", "arp-settings"])
def test_a_lost_route_rule_or_arp_setting_is_set_again(lost):
    host = configured(roce_host(), *entries())
    kept = host.outputs[lost, ""].stdout.replace("rail1/arp_ignore:1", "rail1/arp_ignore:0").splitlines(keepends=True)
    host.output(lost, "".join(line for line in kept if "22001" not in line))
    assert [each.name for each in work_on(host, *entries()).started] == ["rail1"]


def test_ipoib_addresses_get_tables_only_in_one_subnet():
    host = ipoib.ipoib_host().card("0000:81:00.0", driver="mlx5_core").port("mlx5_1", guid=ipoib.GUID + 16)
    ipoib.add_link(host, "ib1", guid=ipoib.GUID + 16)
    first = {"match": {"device": "mlx5_0"}, "address": "10.10.0.1/24"}
    apart, together = ({"match": {"device": "mlx5_1"}, "address": f"10.{net}.0.2/24"} for net in (11, 10))
    assert tables(ipoib.work_on(host, first, apart)) == {"ib0": None, "ib1": None}
    work = ipoib.work_on(host, first, together)
    assert tables(work) == {"ib0": 21000, "ib1": 21001}
    ipoib.configured(host, first, together)
    for each in work.wanted:
        add_routing(host, each)
    assert lines_of(ipoib.work_on(host, first, together)) == []


def test_a_vlans_parent_gets_its_mtu_and_long_names_are_shortened():
    wanted = work_on(roce_host(names="enp193s0f{}np0"), TAGGED).wanted
    assert [(each.name, each.mtu) for each in wanted] == [("enp193s0f1np0", 9000), ("en93s0f1np0.100", 9000)]
    assert refusal(roce_host(names="enp193s0f{}np0", backend="ifupdown"), TAGGED).code == "roce-manager-unsupported"
    assert "VLAN on it 9000" in refusal(roce_host(), TAGGED, {**entries(2)[1], "mtu": 1500}).seen


@pytest.mark.parametrize("backend", ["networkd", "networkmanager"])
def test_the_cards_own_mac_finds_the_interface_and_a_random_one_does_not(backend):
    host = roce_host(backend=backend)
    assert "00:02:c9:00:01:00" in "".join(texts(work_on(host, entries()[0])).values())
    host.text("/sys/class/net/rail0/addr_assign_type", "1")
    assert "ame=rail0" in "".join(texts(work_on(host, entries()[0])).values())


@pytest.mark.parametrize(
    ("backend", "variables", "expected", "file", "line"),
    [
        ("ifcfg", "$VLAN $PHYSDEV $VLAN_ID", "yes rail1 100", "rule", "from 10.1.0.11 table 22000 priority 22000"),
        ("wicked", "$ETHERDEVICE $VLAN_ID", "rail1 100", "ifroute", "0.0.0.0/0 10.1.0.1 - rail1.100 table 22000"),
    ],
)
def test_ifcfg_files_have_the_vlan_and_the_routing(backend, variables, expected, file, line):
    files = texts(work_on(roce_host(backend=backend), TAGGED))
    script = f"{files['ifcfg-rail1.100']}echo {variables}"
    assert subprocess.check_output(["sh", "-euc", script], text=True).strip() == expected
    assert line in files[f"{file}-rail1.100"].splitlines()


@pytest.mark.parametrize(
    ("path", "text", "claims"),
    [
        ("/run/systemd/network/10-netplan-a.network", "Name=rail0\n", True),
        ("/etc/systemd/network/all.network", "Type=ether\n", True),
        ("/etc/systemd/network/a.network", "PermanentMACAddress=00:02:C9:00:01:00\nName=old\n", True),
        ("/etc/systemd/network/a.network", "MACAddress=52:54:00:00:00:01\nType=ether\n", False),
        ("/etc/systemd/network/a.network", "Name=*\nDriver=ixgbe\n", False),
        ("/etc/systemd/network/a.network", "Type=infiniband\n", False),
        ("/etc/NetworkManager/system-connections/a", "type=ethernet\ninterface-name=rail0\n", True),
        ("/run/NetworkManager/system-connections/a", "interface-name=rail0\nautoconnect-priority=-999\n", False),
        ("/etc/sysconfig/network-scripts/route-rail0", "10.9.0.0/16 via 10.1.0.1\n", False),
    ],
)
def test_which_files_make_an_interface_someone_elses(path, text, claims):
    host = roce_host().text(path, text)
    assert list(work_on(host, entries()[0], adopt=True).adopted) == ["rail0"] * claims
    assert not claims or refusal(host, entries()[0]).code == "roce-conflict"


def test_linkup_never_guesses_the_port():
    assert "2 ports fit" in refusal(roce_host(), {"address": "10.1.0.5/24"}).seen
    host = append(roce_host(), "ip-routes", DEFAULT_ROUTE)
    assert tables(work_on(host, {"address": "10.1.0.5/24"})) == {"rail1": None}


def test_an_address_waits_for_its_card_and_follows_a_new_one_in_the_slot():
    entry = {"address": "10.1.0.11/24"}
    files = {change.path: change.after for change in work_on(roce_host(), entries()[1]).files}
    pulled, swapped = roce_host(1), roce_host(number=2)
    for host in (pulled, swapped):
        host.texts.update(files)
    assert refusal(pulled, entry).code == "roce-missing"
    assert [each.name for each in work_on(swapped, entry).started] == ["rail1"]


def test_adopting_never_drops_the_default_route():
    host = append(set_addresses(roce_host(), "rail0", ["192.0.2.1/24"]), "ip-routes", DEFAULT_ROUTE)
    entry = {"match": {"pci": SLOTS[0]}, "address": "192.0.2.1/24", "gateway": "192.0.2.254"}
    assert refusal(host, entry, adopt=True).code == "roce-cuts-connection"
    assert work_on(host, {**entry, "routes": "default"}, adopt=True).adopted


def test_adopting_under_networkd_never_loses_the_sites_vlan_at_the_next_boot():
    tagged = {**entries()[0], "address": "10.7.0.1/24", "vlan": 7}
    host = configured(roce_host(), tagged).without("/etc/systemd/network/*")
    host.text("/etc/systemd/network/20-site.network", "Name=rail0\n")
    assert "rail0.7" in refusal(host, entries()[0], adopt=True).seen
    assert list(work_on(host, entries()[0], tagged, adopt=True).adopted) == ["rail0", "rail0.7"]


def test_an_infiniband_port_and_a_bonds_member_are_refused():
    assert "mode: eth" in refusal(ipoib.ipoib_host(), {"address": "10.1.0.5/24"}).fix
    host = roce_host()
    host.links["/sys/class/net/rail0/master"] = "bond0"
    assert "bond0" in refusal(host, entries()[0], adopt=True).fix


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"gateway": "10.2.0.1"}, "outside 10.1.0.0/24"),
        ({"gateway": "fd00::1"}, "outside"),
        ({"gateway": "10.1.0.5"}, "own address"),
        ({"gateway": "10.1.0.255"}, "first or last"),
        ({"gateway": "10.1.0.1/24"}, "no prefix length"),
        ({"gateway": ["10.1.0.1", "10.1.0.2"]}, "two gateways"),
        ({"routes": "10.64.0.0/12"}, "needs an IPv4 gateway"),
        ({"gateway": "10.1.0.1", "routes": "10.64.0.1/12"}, "not a network"),
        ({"vlan": 4095}, "from 1 to 4094"),
        ({"vlan": True}, "not a VLAN"),
        ({"mtu": 65520}, "not an MTU"),
    ],
)
def test_what_cannot_work_is_refused(more, words):
    with pytest.raises(InvalidValue, match=rf"interfaces\[0\]: .*{words}"):
        parse_interfaces([{"address": "10.1.0.5/24", **more}])


def test_every_interface_is_read_back_from_its_file_as_it_was_written():
    chance = random.Random(17)
    choices = {"vlan": [1, 4094], "mtu": [1280, 9000], "gateway": ["10.1.0.1"]}
    for _ in range(60):
        wanted = [
            {**entry, **{key: chance.choice(values) for key, values in choices.items() if chance.random() < 0.5}}
            for entry in entries(rails=chance.randint(1, 3))
        ]
        work = work_on(roce_host(3, chance.choice(list(UNITS))), *wanted)
        records = filter(None, (recorded_in(change.after) for change in work.files))
        assert sorted(records, key=lambda each: each.identity) == work.wanted
