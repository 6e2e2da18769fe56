"""ConnectX-8, HGX B200, switchdev, bonds, and the other ports that are not what they seem."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices.adapters import read_adapters
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_options import parse_requests
from ansible_collections.linkup.rdma.plugins.module_utils.devices.port_record import parse_record
from ansible_collections.linkup.rdma.plugins.module_utils.devices.selection import ports_with_modes
from ansible_collections.linkup.rdma.plugins.module_utils.evidence import scopes
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import FLASH, FUNCTION, LINKED_IB_PORT
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import CARD_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import binding
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.ceiling import ceiling_of
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.targets import Target
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture
from support.hardware import (
    BRIDGE,
    DEVICES,
    PCI,
    b200,
    bonded,
    connectx8,
    ethernet,
    idle_function,
    installed,
    switchdev,
    without_roce,
)
from support.hosts import HostBuilder, healthy
from support.ipoib import add_link, configured, running, work_on
from support.racks import findings_of, make_rack
from support.recorded import probes_faults, record_after_provision, since
from support.trees import capture_of, survey_of

MANAGEMENT = "0000:81:00.0"


def wanted(builder, ports=None):
    return [each.port.name for each in make_rack({"a": builder}, {"rdma_ports": ports}).hosts["a"].wanted_ports]


def faults(builder, ports=None):
    """The stack's notes, such as on IPoIB, are left out."""
    return [each for each in findings_of(builder, rdma_ports=ports) if each.severity != "info"]


def codes(builder, ports=None):
    return [(each.code, each.subject) for each in faults(builder, ports)]


def from_older_capture(builder):
    """As a release would have taken it that asked for no VPD, class or capability mask."""
    capture = capture_of(builder.without("*/vpd", "*/class", "*/cap_mask"))
    paths = {path: lines for path, lines in capture.asked.paths.items() if not path.endswith(("vpd", "class", "mask"))}
    capture.asked = capture.asked.model_copy(update={"paths": paths})
    return read_survey(from_capture(capture).evidence)


def pasted(tmp_path, text):
    (tmp_path / "paste.txt").write_text(text)
    return survey_of(tmp_path / "paste.txt")


def ibstat(device, ports, mask, kind="MT4131", guid="0x0002c90300000800", layer="InfiniBand"):
    port = f"\t\tState: Active\n\t\tCapability mask: {mask}\n\t\tPort GUID: {guid}\n\t\tLink layer: {layer}\n"
    return f"CA '{device}'\n\tCA type: {kind}\n" + "".join(f"\tPort {n}:\n{port}" for n in range(1, ports + 1))


@pytest.mark.parametrize("ports", [None, [{"match": {"model": "cx8"}, "count": 2}], [{"match": {"port": 1}}]])
def test_a_healthy_connectx8_host_has_one_port_for_each_card(ports):
    host = installed(connectx8(connectx8(HostBuilder()), 0x900, "0000:42:00.0", "mlx5_1", "planes"))
    host.without("/sys/class/infiniband_verbs/uverbs2/*")
    assert (wanted(host, ports), codes(host, ports)) == (["mlx5_0/1", "mlx5_1/1"], [])
    assert list(scopes.instances(host.evidence(), LINKED_IB_PORT)) == ["mlx5_0/1", "mlx5_1/1"]


def test_smi_devices_are_known_in_older_captures_and_in_pastes(tmp_path):
    assert [port.name for port in from_older_capture(connectx8(HostBuilder())).ports] == ["mlx5_0/1"]
    survey = pasted(tmp_path, ibstat("mlx5_0", 1, "0xa751ec48") + ibstat("smi0", 4, "0xa750e848"))
    assert [port.name for port in survey.ports] == ["mlx5_0/1"]


def test_two_cards_with_one_guid_are_no_parent_and_smi_device(tmp_path):
    survey = pasted(tmp_path, ibstat("mlx5_0", 1, "0xa751e848") + ibstat("mlx5_1", 1, "0xa751e848"))
    assert len(survey.ports) == 2
    clones = connectx8(connectx8(HostBuilder()), pci="0000:42:00.0", device="mlx5_1", smi="smi1")
    assert codes(installed(clones)) == [("duplicate-guid", "mlx5_0/1"), ("duplicate-guid", "mlx5_1/1")]


@pytest.mark.parametrize(("smi", "expected"), [("smi0", ["mlx5_0/1"]), (None, [])])
def test_a_port_with_sm_disabled_holds_a_manager_only_through_its_smi_device(smi, expected):
    adapters = read_adapters(connectx8(HostBuilder(), smi=smi).evidence())
    assert [port.name for port in binding.candidates(adapters)] == expected


@pytest.mark.parametrize("unreadable", [(), ("*/vpd",), ("*/vpd", "*/class"), (f"*{BRIDGE}.[23]/vpd",)])
def test_the_card_that_manages_nvswitches_is_in_no_scope(unreadable):
    evidence = b200().without(*unreadable).evidence()
    scoped = [list(scopes.instances(evidence, each)) for each in (FUNCTION, FLASH, LINKED_IB_PORT)]
    assert scoped == [["0000:41:00.0"], ["0000:41:00.0"], ["mlx5_4/1"]]
    survey = read_survey(evidence)
    assert [card.pci for card in survey.cards] == list(CARD_FACTS.of(survey).cards) == ["0000:41:00.0"]
    assert [port.name for port in survey.ports] == ["mlx5_4/1"]


def test_it_is_known_without_a_driver_in_older_captures_and_in_lspci(tmp_path):
    bare = b200().without(f"{DEVICES}/*", "*/infiniband/*", "*/vpd").survey()
    line = "Infiniband controller: Mellanox Technologies MT2910 Family [ConnectX-7]\n"
    plain = pasted(tmp_path, "".join(f"05:00.{n} {line}" for n in range(4)) + f"41:00.0 {line}")
    verbose = pasted(tmp_path, f"05:00.0 {line}\t\t\t[VA] Vendor specific: MLX:SMDL=SW_MNG\n41:00.0 {line}")
    for survey in (bare, from_older_capture(b200()), plain, verbose):
        assert [card.pci for card in survey.cards] == ["0000:41:00.0"]


def test_four_functions_whose_vpd_has_no_mark_are_a_card():
    host = b200().text(f"{PCI}/{BRIDGE}.2/vpd", "RV\n").text(f"{PCI}/{BRIDGE}.3/vpd", "RV\n")
    assert len(host.survey().ports) == 5


def test_a_b200_is_healthy_by_model_and_records_only_its_fabric_port():
    ports = [{"match": {"model": "ConnectX-7"}, "min_rate": 400, "mode": "ib"}]
    host = b200().stack()
    assert (wanted(host, ports), codes(host, ports)) == (["mlx5_4/1"], [])
    assert [port.device for port in parse_record(record_after_provision(host, rdma_ports=ports)).ports] == ["mlx5_4"]


def test_an_address_that_was_put_on_the_nvswitch_card_moves_to_the_fabric():
    host, address = running(add_link(b200().stack(), "ibp5s0f0", guid=0x710), "networkd"), {"address": "10.10.0.5/16"}
    unmarked = {path: "RV\n" for path in host.texts if path.endswith("/vpd")}
    marked = {path: host.texts[path] for path in unmarked}
    host.texts.update(unmarked)
    configured(host, address).texts.update(marked)
    work = work_on(add_link(host, "ibp65s0", guid=0x700), address)
    assert [[each.name for each in part] for part in (work.retired, work.started)] == [["ibp5s0f0"], ["ibp65s0"]]


def test_opensm_is_taken_off_the_nvswitch_card(tmp_path):
    on_bridge = f"{0x710:#018x}"
    host = b200().stack().output("opensm-processes", f"70 /usr/sbin/opensm --guid {on_bridge}\n")
    variables = {"rdma_sm_adopt": True, "rdma_default_partition": "full", "rdma_sm_inbox_on_ndr": "allow"}
    plan = make_plan(make_rack({"sm": host}, variables, groups={"subnet_managers": ["sm"]}, folder=tmp_path))
    changes = [change for step in plan.steps["opensm"]["sm"] for change in step.changes]
    assert [change.target for change in changes if change.action == "start"] == ["mlx5_4/1"]
    assert any(change[:2] == ("stop", on_bridge) for change in changes), changes


def with_management(**options):
    return ethernet(healthy(), MANAGEMENT, "mlx5_1", **options)


UNFIT = {
    "NVSwitches": (b200, {"pci": f"{BRIDGE}.1"}, "mlx5_1/1"),
    "management packets": (lambda: connectx8(HostBuilder()), {"device": "smi0"}, "smi0/1"),
    "RoCE switched off": (lambda: without_roce(with_management(), "mlx5_1"), {"pci": MANAGEMENT}, "mlx5_1/1"),
    "switchdev mode": (lambda: switchdev(healthy()), {"device": "mlx5_1"}, "mlx5_1/1"),
    "representor": (lambda: switchdev(healthy()), {"device": "mlx5_1", "port": 11}, "mlx5_1/11"),
}


@pytest.mark.parametrize("why", UNFIT)
def test_a_port_that_cannot_carry_rdma_is_a_fault_only_when_named(why):
    build, match, port = UNFIT[why]
    host = installed(build())
    assert (codes(host), len(wanted(host))) == ([], 1)
    [finding] = faults(host, [{"match": match}])
    assert (finding.code, finding.subject, why in finding.seen) == ("port-without-rdma", port, True)
    assert codes(host, [{"match": match, "rdma": False}]) == []


def test_a_count_says_why_a_port_does_not_count():
    host = without_roce(ethernet(ethernet(HostBuilder(), "0000:41:00.0", "mlx5_0"), MANAGEMENT, "mlx5_1"), "mlx5_1")
    entry = {"match": {"model": "ConnectX-6 Dx"}}
    assert codes(host.stack(), [entry]) == []
    [finding] = faults(host, [{**entry, "count": 2}])
    assert finding.code == "port-not-found"
    assert finding.seen.endswith("mlx5_1/1 does not count: it has RoCE switched off")


@pytest.mark.parametrize("ports", [None, [{"match": {"model": ["ConnectX-6", "ConnectX-6 Dx"]}}]])
@pytest.mark.parametrize("change", [lambda host: without_roce(host, "mlx5_1"), switchdev])
def test_a_proven_port_that_loses_rdma_fails(change, ports):
    now = since(with_management().stack(), change(with_management()).stack(), rdma_ports=ports)
    assert codes(now, ports) == [("port-without-rdma", "mlx5_1/1")]
    assert [finding.code for finding in probes_faults(now)] == ["port-without-rdma"]


def test_the_probe_alone_leaves_out_what_provision_did():
    def build():
        return ethernet(
            switchdev(b200(), device="mlx5_5"), "0000:c1:00.0", "mlx5_6", "15b3:101f", 25, guid=0xA00
        ).stack()

    assert probes_faults(since(build(), build().without("*/vpd"))) == []


def test_a_host_whose_only_card_has_no_rdma_does_not_pass():
    assert codes(switchdev(HostBuilder()).stack()) == [("port-without-rdma", "mlx5_1/1")]


@pytest.mark.parametrize("uplink", ["ACTIVE", "DOWN"])
def test_a_switchdev_card_keeps_its_firmware_and_its_uplinks_state(uplink):
    survey = switchdev(HostBuilder(), uplink=uplink).survey()
    assert [(port.name, port.state) for port in survey.ports] == [("mlx5_1/1", uplink)]
    assert survey.cards[0].psid == "MT_0000000223"


def test_a_card_with_roce_off_can_be_set_to_infiniband():
    ports = without_roce(with_management(pci_id="15b3:101b"), "mlx5_1").survey().ports
    requests = parse_requests([{"match": {"model": "ConnectX-6"}, "mode": "ib"}])
    assert [each.port.name for each in ports_with_modes(ports, requests)] == ["mlx5_0/1", "mlx5_1/1"]


def test_roce_off_shows_in_ibstat(tmp_path):
    survey = pasted(tmp_path, ibstat("mlx5_0", 1, "0x00000000", "MT4125", "0x0000000000000000", "Ethernet"))
    assert survey.ports[0].kind == "roce-off"


def test_a_multi_plane_ethernet_card_has_its_data_on_high_port_numbers():
    host = switchdev(HostBuilder())
    for number in (3, 6, 9, 12):
        host.port("mlx5_1", number, 0x8FF + number, link_layer="Ethernet")
    expected = [f"mlx5_1/{number}" for number in (3, 6, 9, 12)]
    assert wanted(host.stack(), [{"match": {"model": "ConnectX-6 Dx"}}]) == expected
    assert wanted(host, [{"match": {"port": 12}}]) == ["mlx5_1/12"]


@pytest.mark.parametrize("ports", [None, [{"match": {"model": "ConnectX-6", "port": 1}, "mode": "ib", "count": 1}]])
def test_an_idle_virtual_function_need_not_work(ports):
    host = idle_function(healthy()).stack()
    assert (wanted(host, ports), codes(host, ports)) == (["mlx5_0/1"], [])


def test_a_virtual_function_must_work_when_named_or_in_a_guest():
    host = idle_function(healthy()).stack()
    assert codes(host, [{"match": {"pci": "0000:41:00.2"}}]) == [("guid-unset", "mlx5_2/1")]
    assert codes(host.without("*/physfn")) == [("guid-unset", "mlx5_2/1")]


@pytest.mark.parametrize(
    ("pci_id", "gbps", "is_wanted"),
    [("8086:37d2", 10, False), ("15b3:101f", 25, False), ("14e4:1760", 400, True), ("15b3:101d", 25, True)],
)
def test_a_management_port_beside_a_fabric_card_need_not_work(pci_id, gbps, is_wanted):
    host = with_management(pci_id=pci_id, gbps=gbps)
    assert ("mlx5_1/1" in wanted(host)) == ("mlx5_1/1" in wanted(host, [{"name": "all"}])) == is_wanted
    assert wanted(host, [{"match": {"pci": MANAGEMENT}}]) == ["mlx5_1/1"]
    assert wanted(ethernet(HostBuilder(), MANAGEMENT, "mlx5_1", pci_id, gbps)) == ["mlx5_1/1"]


def test_a_management_link_does_not_hide_a_dead_fabric_port():
    host = ethernet(healthy(state="DOWN"), MANAGEMENT, "mlx5_1", "15b3:101f", 25).stack()
    assert codes(host) == [("link-polling", "mlx5_0/1")]
    assert wanted(host, [{"match": {"model": "ConnectX-6 Lx"}}]) == ["mlx5_1/1"]
    assert wanted(host, [{"match": {"model": "ConnectX-6"}, "state": "unused"}]) == ["mlx5_1/1"]


@pytest.mark.parametrize("match", [{"port": 2}, {"port": 1}, {"pci": ["0000:41:00.0", "0000:41:00.1"]}])
def test_a_bonded_device_answers_for_both_ports(match):
    host = bonded("up", "up")
    assert (wanted(host, [{"match": match}]), codes(host, [{"match": match}])) == (["mlx5_bond_0/1"], [])


def test_a_dead_member_of_a_bond_fails_unless_it_is_unused():
    host = bonded("up", "down")
    [finding] = faults(host)
    assert (finding.code, "ens1f1 (0000:41:00.1)" in finding.seen) == ("bond-member-down", True)
    assert probes_faults(host) == [finding]
    spare = [{"match": {"pci": "0000:41:00.1"}, "state": "unused"}]
    assert (wanted(host, spare), codes(host, spare)) == (["mlx5_bond_0/1"], [])


def test_a_proven_port_that_joins_a_bond_is_not_gone():
    apart = ethernet(ethernet(HostBuilder(), "0000:41:00.0", "mlx5_0"), "0000:41:00.1", "mlx5_1", guid=0x910).stack()
    assert codes(since(apart, bonded("up", "up"))) == []
    assert codes(since(apart, bonded("up", "down"))) == [("bond-member-down", "mlx5_bond_0/1")]


def test_the_mode_of_port_2_is_not_set_on_the_bonds_port_1():
    requests = parse_requests([{"match": {"port": 2}, "mode": "ib"}])
    assert ports_with_modes(bonded("up", "up").survey().ports, requests) == []


def links(speed, width, max_speed, max_width):
    speeds = {"current_link_speed": f"{speed}.0 GT/s PCIe", "max_link_speed": f"{max_speed}.0 GT/s PCIe"}
    return {**speeds, "current_link_width": width, "max_link_width": max_width}


def behind_a_switch(*uplink):
    host = connectx8(HostBuilder()).card("0000:41:00.0", "15b3:1023", **links(64, 16, 64, 16))
    for name, value in links(*uplink).items():
        host.text(f"{PCI}/0000:41:00.0/../../{name}", f"{value}\n")
    return installed(host)


def test_the_ceiling_is_that_of_the_narrowest_link_and_a_baseboards_design_is_no_fault():
    line = "mlx5_core 0000:41:00.0: 504.112 Gb/s available PCIe bandwidth, limited by 32.0 GT/s PCIe x16 link\n"
    host = behind_a_switch(32, 16, 64, 16).output("dmesg", line)
    survey = host.survey()
    target = Target(survey.ports[0], None, pcie=survey.cards[0].bottleneck)
    assert (int(ceiling_of(target, [target]).gbps), codes(host)) == (428, [])


def test_a_switchs_uplink_that_trained_low_is_told_but_not_a_virtual_machines():
    [finding] = faults(behind_a_switch(32, 8, 32, 16))
    assert (finding.code, finding.seen[-15:], finding.wanted) == ("pcie-degraded", "s at 32 GT/s x8", "32 GT/s x16")
    assert codes(behind_a_switch(2, 1, 2, 1)) == []


def test_a_copy_of_sysfs_shows_the_links_above_a_card(tmp_path):
    switch = tmp_path / "sys/devices/pci0000:00/0000:00:01.0/0000:3f:00.0"
    card = switch / "0000:40:00.0/0000:41:00.0"
    card.mkdir(parents=True)
    own = {"vendor": "0x15b3", "device": "0x1021", **links(32, 16, 32, 16)}
    for folder, files in ((card, own), (switch, links(16, 16, 32, 16))):
        for name, value in files.items():
            (folder / name).write_text(f"{value}\n")
    (tmp_path / PCI[1:]).mkdir(parents=True)
    (tmp_path / PCI[1:] / card.name).symlink_to(f"/{card.relative_to(tmp_path)}")
    assert survey_of(tmp_path).cards[0].bottleneck == (16, 16, 32, 16)


@pytest.mark.parametrize(
    ("build", "why"),
    [
        (lambda: ethernet(healthy(), MANAGEMENT, "mlx5_1", "15b3:101f", 25), "taken for a management port"),
        (lambda: without_roce(with_management(), "mlx5_1"), "RoCE is switched off"),
    ],
)
def test_the_report_names_a_port_that_is_skipped_by_default(build, why):
    def notes(ports=None):
        return [each for each in findings_of(installed(build()), rdma_ports=ports) if each.code == "port-skipped"]

    [note] = notes()
    assert (note.severity, f"mlx5_1/1 ({why})" in note.seen) == ("info", True)
    assert notes([{"match": {"pci": MANAGEMENT}, "rdma": False}]) == []
    assert notes([{"match": {"device": "mlx5_0"}}]) == []
