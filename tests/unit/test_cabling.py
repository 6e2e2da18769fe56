"""Each port's switch port, and the reading of a bad link's cable."""

import os
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices import port_record
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.cabling.api import CABLING_FACTS, READ_CABLES
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.cabling.mstlink import parse_cable
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import RECORD
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.redaction import Redactor
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import Capture, CommandOutput
from support.cabling import MSTLINK_OUTPUT, SWITCH_GUID, lldp_neighbour, on_switch
from support.hosts import healthy
from support.racks import make_rack

PCI = "0000:41:00.0"


def record_of(host):
    [args] = make_plan(make_rack({"a": host}, check_mode=True)).planned("a", RECORD)
    return port_record.Record(args.ports).text()


def report_on(host, variables=None):
    return examine(make_rack({"a": host}, variables, goal="validate")).hosts["a"]


def far_end(host):
    (port,) = report_on(host).ports
    return port.switch, port.switch_port, port.switch_remembered


def test_the_report_has_the_switch_and_its_port():
    assert far_end(on_switch(healthy())) == ("leaf01", 17, False)


@pytest.mark.parametrize("host", [healthy(), on_switch(healthy(), kind="Channel Adapter")], ids=["silent", "no-switch"])
def test_without_a_switch_that_answers_they_are_unknown(host):
    assert far_end(host) == (None, None, False)


def test_a_link_that_is_down_is_reported_with_the_switch_port_that_it_had():
    down = healthy(state="DOWN").text(port_record.PATH, record_of(on_switch(healthy())))
    assert far_end(down) == ("leaf01", 17, True)
    assert report_on(down).findings[0].seen.endswith("; the cable was last seen on leaf01 port 17")


def test_the_record_follows_a_moved_cable_and_outlasts_a_silent_switch():
    first = record_of(on_switch(healthy()))
    moved = on_switch(healthy(), number=3).text(port_record.PATH, first)
    assert far_end(moved) == ("leaf01", 3, False)
    assert record_of(moved) == first.replace('"17"', '"3"')
    assert record_of(healthy().text(port_record.PATH, first)) == first


def test_a_switch_with_its_factory_name_is_also_named_by_its_guid():
    host = on_switch(healthy(), "Quantum Mellanox Technologies")
    seen = report_on(host, {"rdma_ports": {"min_rate": 400}}).findings[0].seen
    assert seen.endswith(f"the cable goes to Quantum Mellanox Technologies ({SWITCH_GUID}) port 17")


SWP1 = {"port.ifname": "swp1", "port.descr": "to a"}


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (lldp_neighbour("ens1.x", "tor1", SWP1), ("tor1", "swp1")),
        (lldp_neighbour("ens1.x", "tor1", {"port.descr": "Ethernet1/1"}), ("tor1", "Ethernet1/1")),
        (
            lldp_neighbour("ens1.x", "dpu", SWP1, bridge="off") + lldp_neighbour("ens1.x", "tor1", SWP1),
            ("tor1", "swp1"),
        ),
        (lldp_neighbour("ens1.x", "tor2", SWP1) + lldp_neighbour("ens1.x", "tor1", SWP1), (None, None)),
        (lldp_neighbour("eno1", "management", SWP1), (None, None)),
    ],
    ids=["one", "only-a-description", "a-host-too", "two-switches", "another-interface"],
)
def test_on_ethernet_they_come_from_lldp(text, found):
    host = healthy(link_layer="Ethernet").entry(f"/sys/bus/pci/devices/{PCI}/net/ens1.x").output("lldp", text)
    assert far_end(host)[:2] == found


@pytest.mark.parametrize(
    ("host", "is_read"),
    [
        (healthy(), False),
        (healthy(state="INIT"), False),
        (healthy(state="DOWN"), True),
        (healthy(rate="100 Gb/sec (2X HDR)"), True),
        (healthy().text("/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error", "5000"), True),
    ],
)
def test_only_the_cable_of_a_bad_link_is_read(host, is_read):
    plan = make_plan(make_rack({"a": host}, {"rdma_ports": {"min_rate": 200}}, goal="validate"))
    steps = plan.steps.get("cables", {}).get("a", ())
    assert [(step.operation, step.args.functions) for step in steps] == [(READ_CABLES, [PCI])] * is_read


def test_the_finding_quotes_the_reading():
    host = healthy(rate="100 Gb/sec (2X HDR)").output("mstlink", MSTLINK_OUTPUT, PCI)
    report = report_on(host, {"rdma_ports": {"min_rate": 200}})
    assert report.findings[0].seen == (
        'the link runs at 100 Gb/s; mstlink: "Bad signal integrity.", cable Mellanox MFS1S00-H005E 5 m serial '
        "EMULATED0001, receive power -15 dBm on lane 3 (allowed: -13 to 4), bit error rate 5e-13 after error correction"
    )
    assert report.ports[0].cable["rx_power_dbm"] == {"lanes": [-1, -1, -15, -1], "low": -13, "high": 4}


@pytest.mark.parametrize("text", ["", "-E- No such device", "{", '{"result": []}', '{"result": {"output": {"a": 1}}}'])
def test_what_is_no_reading_is_unknown(text):
    assert parse_cable(text) is None
    assert CABLING_FACTS.of(healthy().output("mstlink", text, PCI).survey()).cables == {}


@pytest.mark.skipif("LINKUP_FIELD_DATA" not in os.environ, reason="needs recorded output of mstlink")
def test_the_real_tools_output():
    paths = Path(os.environ["LINKUP_FIELD_DATA"]).glob("firmware-connectx6/*/link_*_json.txt")
    cables = {path.stem.removeprefix("link_").removesuffix("_json"): parse_cable(path.read_text()) for path in paths}
    assert {name for name, cable in cables.items() if cable is None} == {"refused", "absent_port"}
    assert cables["noisy"] == parse_cable(MSTLINK_OUTPUT)
    assert (cables["up"].advice, cables["up"].effective_ber, cables["no_counters"].effective_ber) == (None, 0, None)
    assert (cables["polling"].advice, cables["unplugged"].part) == ("Negotiation failure.", None)


def test_a_redacted_capture_names_no_switch_and_no_cable():
    host = on_switch(healthy(), "MF0;secret leaf:MQM8700/U1")
    host.output("mstlink", MSTLINK_OUTPUT, PCI).output(
        "lldp", lldp_neighbour("ens1", "secret-tor", {"port.descr": "secret"})
    )
    outputs = {
        f"{name} {subject}".strip(): CommandOutput(**output._asdict())
        for (name, subject), output in host.outputs.items()
    }
    capture = Capture(format=1, host="a", texts={port_record.PATH: record_of(host)}, outputs=outputs)
    redacted = Redactor().redact(capture)
    assert not any(word in redacted.model_dump_json() for word in ("secret", "EMULATED", SWITCH_GUID))
    assert port_record.parse_record(redacted.texts[port_record.PATH]).ports[0].switch == "switch-001"
    assert redacted.outputs["switch-name mlx5_0/1"].stdout.endswith(".switch-001\n")


def test_a_switch_that_does_not_answer_with_its_name_keeps_the_recorded_one():
    host = on_switch(healthy()).text(port_record.PATH, record_of(on_switch(healthy())))
    assert far_end(host.output("switch-name", "", "mlx5_0/1")) == ("leaf01", 17, False)
