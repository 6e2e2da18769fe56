import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue, Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import kept_lines
from ansible_collections.linkup.rdma.plugins.module_utils.network.facts import ROWS, UNITS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.request import parse_interfaces
from support.ipoib import GUID, add_link, configured, ipoib_host, lines_of, running, set_addresses, work_on

PARENT = {"address": ["10.10.0.1/24", "10.11.0.1/24", "fd00::1/64", "fd01::1/64"], "mode": "connected"}
CHILD = {"pkey": "0x0010", "address": "10.20.0.1/24", "mtu": 2044}
PLAIN = {"address": "10.10.0.1/24"}


def refusal(host, *interfaces, **options):
    with pytest.raises(Refusal) as caught:
        work_on(host, *interfaces, **options)
    return caught.value.finding


def texts(work):
    return {change.path.rpartition("/")[2]: change.after for change in work.files}


def two_ports(backend="networkd", names=("ib0", "ib1")):
    host = ipoib_host(backend, name=names[0]).card("0000:81:00.0", driver="mlx5_core").port("mlx5_1", guid=GUID + 0x10)
    return add_link(host, names[1], guid=GUID + 0x10)


@pytest.mark.parametrize("backend", UNITS)
def test_each_backend_converges_and_removes_all_of_its_files(backend):
    host = ipoib_host(backend, connected=True)
    written = work_on(host, PARENT, CHILD).files
    configured(host, PARENT, CHILD)
    assert lines_of(work_on(host, PARENT, CHILD)) == []

    removal = work_on(host)
    assert [(change.path, change.after) for change in removal.files] == [(change.path, None) for change in written]
    assert sorted(line.split()[:2] for line in lines_of(removal)) == [["remove", "ib0"], ["remove", "ib0.8010"]]


@pytest.mark.parametrize("backend", ["ifcfg", "wicked"])
def test_the_survey_keeps_every_line_of_an_ifcfg_file_and_no_password(backend):
    [row] = [row for row in ROWS if "ifcfg-*" in getattr(row, "paths", [""])[0]]
    for text in texts(work_on(ipoib_host(backend, connected=True), PARENT, CHILD)).values():
        assert kept_lines(text + "WIRELESS_WPA_PSK=secret\n", row.lines) == text


@pytest.mark.parametrize(
    ("backend", "name", "variables", "expected"),
    [
        (
            "ifcfg",
            "ib0",
            "$CONNECTED_MODE $MTU $IPADDR1/$PREFIX1 $IPV6ADDR_SECONDARIES",
            "yes 65520 10.11.0.1/24 fd01::1/64",
        ),
        ("ifcfg", "ib0.8010", "$PKEY $DEVICE $PHYSDEV.$(printf %04x $((0x8000 | PKEY_ID)))", "yes ib0.8010 ib0.8010"),
        ("wicked", "ib0", "$STARTMODE $IPOIB_MODE $IPADDR_0 $IPADDR_3", "auto connected 10.10.0.1/24 fd01::1/64"),
    ],
)
def test_a_shell_reads_ifcfg_files_as_meant(backend, name, variables, expected):
    text = texts(work_on(ipoib_host(backend, connected=True), PARENT, CHILD))[f"ifcfg-{name}"]
    assert subprocess.check_output(["sh", "-euc", f"{text}echo {variables}"], text=True).strip() == expected


def test_the_partition_at_index_0_is_the_parent_and_the_default_one_a_child():
    work = work_on(ipoib_host(pkey=0x8010), CHILD, {**PLAIN, "pkey": "0xffff"})
    assert [(each.name, each.addresses) for each in work.wanted] == [
        ("ib0", ["10.20.0.1/24"]),
        ("ib0.ffff", ["10.10.0.1/24"]),
    ]


def test_an_address_stays_on_its_port_when_the_cable_is_pulled():
    host = configured(two_ports(), PLAIN).port("mlx5_0", state="DOWN")
    host.links["/sys/class/infiniband/mlx5_0/device"] = "0000:41:00.0"
    assert lines_of(work_on(host, PLAIN)) == []
    assert work_on(host.without("/etc/systemd/*"), {"address": "10.10.0.2/24"}).wanted[0].name == "ib1"


def test_a_swapped_card_gets_the_address_and_the_old_files_go():
    old = configured(ipoib_host(), PLAIN)
    host = ipoib_host(guid=GUID + 1)
    host.texts.update({path: text for path, text in old.texts.items() if path.startswith("/etc/systemd/network")})
    assert {name[-24:]: bool(text) for name, text in texts(work_on(host, PLAIN)).items()} == {
        "0002c90300000011.network": False,
        "0002c90300000012.network": True,
    }


@pytest.mark.parametrize("backend", UNITS)
def test_files_that_went_by_name_onto_a_swapped_card_are_still_linkups(backend):
    host = configured(ipoib_host(backend), PLAIN, CHILD)
    for path in [path for path in host.texts if path.startswith("/sys/")]:
        host.texts[path] = host.texts[path].replace("00:11", "00:12").replace("0000:0011", "0000:0012")
    work = work_on(host, PLAIN, CHILD)
    assert [line.split()[:2] for line in lines_of(work)] == [["configure", "ib0"], ["configure", "ib0.8010"]]
    assert {each.guid for each in work.wanted} == {"0x0002c90300000012"}


def test_long_names_are_shortened_where_the_backend_allows_it():
    names, children = ("ibp129s0f0d1", "ibp129s0f0d2"), [CHILD, {**CHILD, "address": "10.20.0.2/24"}]
    entries = [{**child, "match": {"device": f"mlx5_{number}"}} for number, child in enumerate(children)]
    wanted = work_on(two_ports("networkd", names), *entries).wanted
    assert [each.name for each in wanted if each.is_child] == ["ib29s0f0d1.8010", "ib29s0f0d2.8010"]
    assert "allows 15" in refusal(two_ports("ifcfg", names), *entries).seen
    assert "two interfaces" in refusal(two_ports("networkd", ("ibP1p129s0f0d1", "ibP2p129s0f0d1")), *entries).seen


def test_network_manager_makes_no_child_of_a_parent_with_over_10_characters():
    assert "at most 10" in refusal(ipoib_host("networkmanager", name="ibP16p3s0f0"), CHILD).seen
    assert work_on(ipoib_host("networkmanager", name="ibP16p3s0f0"), PLAIN).started
    assert work_on(ipoib_host("networkmanager", name="ibp129s0f0"), CHILD).wanted[-1].name == "ibp129s0f0.8010"


def test_wicked_is_told_the_parent_and_key_of_a_child():
    files = texts(work_on(ipoib_host("wicked", name="ibp65s0"), CHILD))
    assert {"IPOIB_DEVICE='ibp65s0'", "IPOIB_PKEY='0x8010'"} <= set(files["ifcfg-ibp65s0.8010"].splitlines())
    assert "IPOIB_DEVICE" not in files["ifcfg-ibp65s0"]


def test_network_scripts_without_ifup_ib_get_only_a_plain_parent():
    host = ipoib_host("ifcfg", connected=True).without("*/ifup-ib")
    assert ["ifup-ib" in refusal(host, entry).seen for entry in (CHILD, PARENT)] == [True, True]
    assert work_on(host, PLAIN).started


def test_connected_mode_is_not_promised_by_a_parameter_that_does_nothing():
    assert "ipoib_enhanced" not in refusal(ipoib_host(), PARENT).fix


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/etc/systemd/network/all.network", "Name=en* ib*\r\n"),
        ("/etc/systemd/network/ib.network", "Type=infiniband\n"),
        ("/etc/NetworkManager/system-connections/ib.nmconnection", "interface-name=ib0\n"),
        ("/etc/NetworkManager/system-connections/ib", f"mac-address={'80:' * 12}00:02:C9:03:00:00:00:11\n"),
        ("/etc/network/interfaces.d/ib", "iface ib0 inet dhcp\n"),
        ("/etc/sysconfig/network-scripts/ifcfg-data", 'DEVICE="ib0"\n'),
        ("/etc/sysconfig/network/ifcfg-ib0", "STARTMODE=auto\n"),
    ],
)
def test_someone_elses_file_keeps_the_parent_but_not_a_new_child(path, text):
    host = ipoib_host().text(path, text)
    finding = refusal(host, PLAIN)
    assert (finding.code, path in finding.seen) == ("ipoib-conflict", True)
    assert lines_of(work_on(host, PLAIN, adopt=True))[0] == f"take over ib0, which is configured by {path}"
    assert [each.name for each in work_on(host, CHILD).wanted] == ["ib0.8010"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("/etc/systemd/network/ether.network", "Name=*\nType=ether\n"),
        ("/etc/sysconfig/network-scripts/ifcfg-ib0.bak", "DEVICE=ib0\n"),
        ("/etc/NetworkManager/system-connections/ib", "interface-name=ib0\nautoconnect=false\n"),
        ("/etc/sysconfig/network-scripts/ifcfg-ib0", "DEVICE=ib0\nONBOOT=no\n"),
        ("/etc/sysconfig/network-scripts/ifcfg-data", 'DEVICE=ib0\nONBOOT="No"\n'),
        ("/etc/sysconfig/network/ifcfg-ib0", "STARTMODE='off'\n"),
        ("/etc/network/interfaces.d/ib", "iface ib01 inet dhcp\n"),
    ],
)
def test_a_file_that_does_not_configure_it_is_no_conflict(path, text):
    assert work_on(ipoib_host().text(path, text), PLAIN).adopted == {}


def test_what_cannot_be_overruled_is_refused_even_with_adopt():
    bonded = ipoib_host()
    bonded.links["/sys/class/net/ib0/master"] = "bond0"
    assert "bond0" in refusal(bonded, PLAIN, adopt=True).fix
    stanza = ipoib_host("ifupdown").text("/etc/network/interfaces.d/ib", "iface ib0 inet dhcp\n")
    assert "interfaces.d/ib" in refusal(stanza, PLAIN, adopt=True).fix


def test_a_child_made_by_hand_is_neither_taken_nor_removed_and_its_interruption_is_told():
    host = add_link(ipoib_host("networkmanager"), "ib0.8010", parent="ib0", pkey=0x8010)
    assert "was not created by Linkup" in refusal(host, CHILD).seen
    assert lines_of(work_on(host)) == []
    assert "interrupt ib0.8010, which goes down with its parent" in lines_of(work_on(host, PLAIN))


def test_a_bare_parent_that_someone_else_has_since_configured_is_handed_over():
    host = configured(ipoib_host(), CHILD).text("/etc/systemd/network/20-site.network", "Name=ib0\n")
    work = work_on(host, CHILD)
    assert [each.name for each in work.wanted] == ["ib0.8010"]
    assert [change.after for change in work.files if change.path.endswith("0011.network")] == [None]


def test_udev_makes_the_child_where_networkd_cannot():
    assert any(name.endswith(".netdev") for name in texts(work_on(ipoib_host(), CHILD)))
    for host in (running(ipoib_host(), "networkd", systemd=249), ipoib_host(addresses=["192.0.2.1/24"])):
        files = texts(work_on(host, CHILD))
        assert "pkey 0x8010" in files["99-linkup-ipoib-0002c90300000011-8010.rules"]
        assert not any(name.endswith(".netdev") for name in files)


def test_the_backend_that_has_the_files_keeps_them_until_another_is_named():
    host = running(configured(ipoib_host("ifupdown"), PLAIN), "ifupdown", "networkmanager")
    assert lines_of(work_on(host, PLAIN)) == []
    moved = texts(work_on(host, PLAIN, backend="networkmanager"))
    assert {name.endswith(".nmconnection"): text is not None for name, text in moved.items()} == {
        True: True,
        False: False,
    }


@pytest.mark.parametrize(
    ("host", "entry", "code", "words"),
    [
        (ipoib_host(), PARENT, "ipoib-mode-unsupported", "only datagram"),
        (ipoib_host("none"), PLAIN, "ipoib-manager-unsupported", "none of these"),
        (ipoib_host("ifcfg"), {**PLAIN, "mtu": 4092}, "ipoib-manager-unsupported", "2044"),
        (ipoib_host("ifupdown").without("/etc/network/*"), PLAIN, "ipoib-manager-unsupported", "source"),
        (running(ipoib_host(), "networkd", systemd=237), PLAIN, "ipoib-manager-unsupported", "244"),
        (ipoib_host(name="ib$(x)"), PLAIN, "ipoib-manager-unsupported", "letters"),
        (ipoib_host().without("/sys/class/net/*"), PLAIN, "ipoib-missing", "no IPoIB interface"),
        (ipoib_host(), {**PLAIN, "match": {"port": 2}}, "ipoib-missing", "port 2"),
        (set_addresses(ipoib_host(), "eth0", ["10.10.0.1/8"]), PLAIN, "ipoib-address-duplicate", "eth0"),
    ],
)
def test_refusals(host, entry, code, words):
    finding = refusal(host, entry)
    assert (finding.code, words in finding.seen) == (code, True)


def test_two_entries_for_one_interface_are_refused():
    assert "both mean ib0" in refusal(ipoib_host(), PLAIN, {"address": "10.11.0.1/24", "pkey": "0x7fff"}).seen


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({}, "address is missing"),
        ({**PLAIN, "pkey": "10"}, "decimal or hex"),
        ({**PLAIN, "pkey": 0x8000}, "not a partition key"),
        ({"adress": "10.0.0.1/8"}, "did you mean address"),
        ({"address": ["10.0.0.1/8", "10.0.0.1/24"]}, "twice"),
    ],
)
def test_the_modules_own_options_are_checked(entry, words):
    with pytest.raises(InvalidValue, match=rf"interfaces\[0\]: .*{words}"):
        parse_interfaces([entry])
