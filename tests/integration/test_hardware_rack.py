"""A rack of ConnectX-8 and HGX B200 hosts, from bare to proven, on sandboxes."""

import json

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.survey import TABLE, TOPICS, read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.script import capture_script
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.transcript import read_transcript
from lab.rack import CardSpec, HostSpec
from support.command import linkup
from support.firmware import MODELS, codes, new_images
from support.fresh_rack import report_of
from support.subnets import install_as_nvidias

CX6DX, CX7, CX8, BF3 = (MODELS[name] for name in ("ConnectX-6 Dx", "ConnectX-7", "ConnectX-8", "BlueField-3"))
BRIDGE = "0000:41:00.0"


def touches(host):
    """What the card that manages the NVSwitches has seen of any tool, and of any program that opened its devices."""
    card = host.cards[0]
    return [*card.accesses, *(entry for entry in card.log if entry["action"] != "reboot")]


@pytest.fixture(scope="module")
def story(make_shared_rack, tmp_path_factory):
    b200 = [CardSpec("ConnectX-7 NVSwitch"), CardSpec("ConnectX-7"), CardSpec("BlueField-3", version=BF3.new)]
    b300 = [CardSpec("ConnectX-7 NVSwitch"), CardSpec("ConnectX-8")]
    others = [CardSpec("ConnectX-8"), CardSpec("ConnectX-6 Dx switchdev", version=CX6DX.new)]
    rack = make_shared_rack(
        [HostSpec(name, cards, installed=False) for name, cards in (("b200", b200), ("b300", b300), ("cx8", others))]
    )
    install_as_nvidias(rack["b200"])
    rack.write_inventory(
        group_vars={
            "rdma_ports": {"name": "rails", "match": {"model": ["ConnectX-7", "ConnectX-8"]}, "mode": "ib", "count": 1},
            "rdma_firmware_images": new_images(tmp_path_factory.mktemp("images"), CX6DX, CX7, CX8, BF3),
            "rdma_activation": "reset",
            "rdma_default_partition": "full",
            "rdma_partitions": [{"name": "jobs", "pkey": "0x0010", "full": "all"}],
            "rdma_report_json": str(rack.inventory.with_name("report.json")),
        },
        host_vars={host.name: {"rdma_ipoib": {"address": f"10.10.0.{n}/24"}} for n, host in enumerate(rack, 1)},
        groups={"subnet_managers": ["b200"]},
    )
    return rack, rack.playbook("linkup.rdma.provision")


def test_one_run_takes_the_rack_from_bare_to_proven(story):
    rack, run = story
    assert run.returncode == 0, run.stdout
    for name, report in report_of(rack).items():
        slot = 0 if name == "cx8" else 1
        card, [port] = rack[name].cards[slot], [port for port in report["ports"] if port["wanted"]]
        assert (report["findings"], port["pci"], port["proof"]) == ([], card.pci, "fabric")
        assert (card.running, card.count("burn")) == (card.model.new, 1)
        assert set(rack[name].status(slot).pkeys) - {0} == {0xFFFF, 0x8010}
        assert [each.guid for each in rack[name].kernel.interfaces if each.addresses] == [card.guid]
    assert touches(rack["b200"]) == touches(rack["b300"]) == []


def test_no_other_way_in_touches_the_nvswitch_card(story):
    rack = story[0]
    host = rack["b200"]
    doctor = linkup("doctor", "-i", rack.inventory, "--json", env=rack.environment)
    assert [codes(report) for report in json.loads(doctor.stdout)["hosts"].values()] == [[]] * 3
    for user in ("root", "tester"):
        assert "mlx5_0" not in host.run("linkup-probe", user=user).stdout
    named = {"ports": [{"match": {"pci": BRIDGE}, "mode": "eth"}]}
    assert codes(rack.module(host, "probe", named)) == ["port-without-rdma"]
    assert codes(rack.module(host, "port_mode", named)) == ["port-not-found"]
    refused = rack.module(host, "activate", {"cards": [BRIDGE], "activation": "reset"})
    assert (refused["failed"], BRIDGE in refused["msg"]) == (True, True), refused
    assert touches(host) == []


@pytest.mark.parametrize(("shell", "user"), [("dash", "root"), ("busybox sh", "root"), ("dash", "tester")])
@pytest.mark.parametrize("name", ["b300", "cx8"])
def test_the_capture_script_sorts_the_ports_as_the_module_does(story, name, shell, user):
    host = story[0][name]
    printed = host.run(shell, stdin=capture_script(TABLE, TOPICS, "MARK"), user=user).stdout
    evidence = read_transcript(printed, "MARK", TABLE)
    survey = json.loads(json.dumps(plain(read_survey(evidence))))
    by_module = story[0].module(host, "facts")["ansible_facts"]["rdma"]
    assert all(survey[part] == by_module[part] for part in ("cards", "ports", "left_out"))
    asked = [label for label in evidence.outputs if label.startswith("sminfo ")]
    assert asked == [f"sminfo mlx5_{4 if name == 'b300' else 0}/1"]
    assert "MT2400X00001" not in printed
    assert touches(story[0]["b300"]) == []


def test_the_lab_sees_a_touch(story):
    host = story[0]["b300"]
    host.run("sminfo -C mlx5_0 -P 1", check=False)
    assert [entry["node"] for entry in touches(host)][:1] == ["umad0"]
    host.run(f"mstflint -d {BRIDGE} query")
    assert host.cards[0].accesses
