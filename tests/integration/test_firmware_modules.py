"""The firmware and port_mode modules alone, on sandboxes."""

import json
import zipfile

import pytest

from lab.images import write_image
from lab.rack import CardSpec, HostSpec
from support.firmware import CX3, CX5, CX6, JOURNALS, codes, new_images

ETH, IB = {"ports": [{"mode": "eth"}], "wait": 5}, {"ports": [{"mode": "InfiniBand"}], "wait": 5}

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return {"images": new_images(tmp_path_factory.mktemp("images"), CX3, CX6)}


@pytest.fixture
def alone(make_rack):
    """Starts one host with these cards. Gives it, and a function that runs a module there."""

    def start(*cards, **options):
        rack = make_rack([HostSpec("node01", list(cards), **options)])
        return rack["node01"], lambda *arguments, **modes: rack.module("node01", *arguments, **modes)

    return start


def test_each_card_gets_its_own_image_once(alone, images, tmp_path):
    host, module = alone(CardSpec(ports=2), CardSpec("ConnectX-3"), CardSpec("ConnectX-5"))
    with zipfile.ZipFile(tmp_path / "fw.zip", "w") as archive:
        archive.write(write_image(tmp_path, "20.40.1000", CX6.psid), "fw.bin")
    arguments, before = {"images": [images["images"], tmp_path / "fw.zip"]}, host.changes()

    rehearsal = module("firmware", arguments, check=True, diff=True)
    assert rehearsal["diff"][0]["after"] == f"PSID {CX6.psid}\nversion 20.40.1000\n"
    assert (host.changes(), [card.log for card in host.cards]) == (before, [[], [], []])
    result = module("firmware", arguments)
    assert (result["changes"], codes(result)) == (rehearsal["changes"], ["firmware-image-missing"])
    assert not result.get("failed")
    assert not module("firmware", arguments)["changed"]
    assert [(card.version, card.count("burn")) for card in host.cards] == [
        ("20.40.1000", 1),
        (CX3.new, 1),
        (CX5.old, 0),
    ]


def test_a_pending_image_is_withdrawn_for_the_version_that_runs(alone, tmp_path):
    host, module = alone(CardSpec())
    host.cards[0].set(version=CX6.new)
    write_image(tmp_path, CX6.old, CX6.psid)
    arguments = {"images": new_images(tmp_path, CX6), "versions": {CX6.psid: CX6.old}}
    assert module("firmware", arguments)["failed"]
    result = module("firmware", {**arguments, "downgrade": "allow"})
    assert (codes(result), result["cards"][0]["pending"], host.cards[0].version) == ([], False, CX6.old)


def test_leave_to_downgrade_is_no_leave_to_realign_the_flash(alone, images):
    host, module = alone(CardSpec(version="20.41.1000", old_layout=True))
    assert codes(module("firmware", {**images, "downgrade": "allow"})) == ["firmware-not-failsafe"]
    assert host.cards[0].log == []
    # With leave, the tool begins to realign, and stops at the sections that the emulated flash lacks.
    assert "NV_LOG section" in module("firmware", {**images, "downgrade": "allow", "non_failsafe": "allow"})["msg"]


def test_a_card_in_trouble_is_named_and_the_others_are_burned(alone, images):
    knobs = [{"locked": True}, {"lockdown": True}, {"recovery": True}, {"secure": True}, {}]
    host, module = alone(*(CardSpec(**each) for each in knobs))
    result = module("firmware", images)
    assert codes(result) == ["flash-locked", "kernel-lockdown", "firmware-not-booting", "firmware-burn-failed"]
    assert "not signed" in result["msg"]
    assert [card.count("burn") for card in host.cards] == [0, 0, 0, 0, 1]
    backups = [json.loads(host.read(f"{JOURNALS}/{card.pci}.json"))["burn"]["backup"] for card in host.cards[3:]]
    assert backups == [None, f"{JOURNALS}/{host.cards[4].pci}.backup.bin"]
    assert "not a Mellanox card" in module("firmware", {**images, "cards": ["0000:99:00.0"]})["msg"]


def test_mft_does_the_work_of_mstflint_and_without_either_that_is_said(alone, images):
    host, module = alone(CardSpec())
    host.run("rm /usr/bin/mstflint /usr/bin/mstconfig /usr/bin/mstfwreset")
    assert codes(module("firmware", images)) == codes(module("port_mode", ETH)) == ["fw-tool-missing"]
    host.install("mft")
    for name, arguments in ("firmware", images), ("port_mode", ETH), ("activate", {"activation": "reset", "wait": 5}):
        assert codes(module(name, arguments)) == []
    assert (host.cards[0].running, host.cards[0].modes, host.cards[0].count("reset")) == (CX6.new, ["eth"], 1)


def test_an_mlx5_mode_is_stored_once_for_the_port_that_is_named(alone):
    host, module = alone(CardSpec(ports=2, stuck_until="power-cycle"))
    card, arguments = host.cards[0], {"ports": [{"match": {"pci": "41:00.1"}, "mode": "eth"}]}
    before = host.changes()
    rehearsal = module("port_mode", arguments, check=True, diff=True)
    assert [(each["before"], each["after"]) for each in rehearsal["diff"]] == [("port 2: ib\n", "port 2: eth\n")]
    assert (host.changes(), card.log) == (before, [])
    assert codes(module("port_mode", arguments)) == ["power-cycle-needed"]
    again = module("port_mode", arguments)
    assert (again["changed"], again["pending"], card.next_link_types) == (False, [card.pci], ["ib", "eth"])
    assert codes(module("port_mode", {"ports": [{"mode": "auto"}]})) == ["port-mode-unsupported"]


def test_mlx4_ports_switch_together_without_mstconfig_and_stay_so_after_a_reboot(alone):
    host, module = alone(CardSpec("ConnectX-3", mixed_ports=False, mstconfig_refuses=True))
    card, before = host.cards[0], host.changes()
    rehearsal = module("port_mode", ETH, check=True, diff=True)
    assert "port_type_array=2,2" in rehearsal["diff"][1]["after"]
    assert (host.changes(), card.modes) == (before, ["ib", "ib"])
    result = module("port_mode", ETH)
    assert (codes(result), result["changes"], card.modes) == ([], rehearsal["changes"], ["eth", "eth"])
    host.reboot()
    assert card.modes == ["eth", "eth"]
    assert not module("port_mode", ETH)["changed"]

    mixed = module("port_mode", {"ports": [{"match": {"port": 1}, "mode": "ib"}]})
    assert (codes(mixed), card.modes, card.refused_types) == (["port-mode-unsupported"], ["eth", "eth"], {})
    assert "both ports alike" in mixed["msg"]
    assert "=2,2" in host.read("/etc/modprobe.d/linkup-mlx4.conf")


def test_red_hats_file_keeps_mlx4_modes_and_apply_later_only_writes_it(alone):
    host, module = alone(CardSpec("ConnectX-3", mode="eth"), os="rocky")
    host.write("/usr/libexec/mlx4-setup.sh", "")
    card, ports = host.cards[0], [{"match": {"port": 1}, "mode": "ib"}]
    host.write("/usr/bin/dracut", "#!/bin/sh\ncp /etc/rdma/mlx4.conf /run/initramfs.conf\n", 0o755)
    assert module("port_mode", {"ports": ports, "apply": "later"})["pending"] == [card.pci]
    assert host.read("/run/initramfs.conf") == host.read("/etc/rdma/mlx4.conf")
    assert (host.read("/etc/rdma/mlx4.conf"), card.modes) == (f"{card.pci} ib eth\n", ["eth", "eth"])
    assert module("port_mode", {"ports": ports})["pending"] == []
    assert card.modes == ["ib", "eth"]


def test_a_switch_that_was_cut_short_is_resumed_by_the_next_run(alone):
    host, module = alone(CardSpec("ConnectX-3"))
    module("port_mode", {**ETH, "drain": "true"})
    journal = f"{JOURNALS}/{host.cards[0].pci}.json"
    host.write(journal, json.dumps(json.loads(host.read(journal)) | {"unsettled": True}))
    assert module("port_mode", {**ETH, "resume": "true"})["changes"] == ["resume the host"]


@pytest.mark.parametrize("tools", ["all", "no mstconfig", "none"])
def test_an_ethernet_only_card_is_told_of_roce_whatever_tools_there_are(alone, tools):
    host, module = alone(CardSpec("ConnectX-3 EN", mstconfig_refuses=tools != "all"))
    if tools == "none":
        host.run("rm /usr/bin/mstflint")
    result = module("port_mode", IB)
    assert (codes(result), result["changed"]) == (["port-mode-unsupported"], False)
    assert "use RoCE" in result["msg"]
    assert not host.exists("/etc/modprobe.d/linkup-mlx4.conf")
