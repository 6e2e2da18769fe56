"""The card emulator: its stand-ins against the real tools, its faults, and its port rules."""

import errno
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest

import lab
from lab import images
from lab.card import mlx4, tools
from lab.card.face import ACTIVE, PortStatus, face
from lab.card.state import Card
from lab.card.tree import Tree
from support.firmware import CX6

PCI, PSID = "0000:7f:00.0", "MT_1090120019"


class Bench:
    """One card and its tools, with no host around them."""

    def __init__(self, folder, model, pci=PCI, **options):
        self.folder = folder
        self.card = Card.create(folder, pci, images.GUID, model, **options)
        entry = folder / "entry"
        entry.write_text(
            f"import sys; sys.path.insert(0, {str(Path(lab.__file__).parents[1])!r})\n"
            f"from lab.card.tools import main; main({str(folder)!r}, '/usr/bin/mstflint')"
        )
        for name in tools.NAMES:
            (folder / name).symlink_to(entry)

    def start(self, line, image=None, device=f"pciconf-{PCI}"):
        tool, *words = line.split()
        if image:
            (self.folder / "image.bin").write_bytes(image)
            words = ["-i", self.folder / "image.bin", *words]
        command = [sys.executable, "-IS", self.folder / tool, "-d", device, *words]
        return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)

    def run(self, *arguments, **options):
        process = self.start(*arguments, **options)
        return process.communicate()[0], process.returncode


@pytest.fixture
def transcript(field_data):
    return lambda name: (field_data / name).read_text()


def fs2(version="2.42.5000", psid=PSID, **options):
    return images.image(version, psid, **options)


@pytest.mark.parametrize(
    ("name", "state", "line", "image", "status"),
    [
        ("query", {}, "q", None, 0),
        ("query_pending", {"version": "2.42.5000"}, "q", None, 0),
        ("query_after_nonfailsafe_interrupt", {"bootable": False}, "q", None, 1),
        ("upgrade_with_no", {}, "--no burn", fs2(), 0),
        ("same_declined", {"version": "2.42.5000"}, "burn", fs2(), 7),
        ("older_declined", {}, "burn", fs2("2.36.5000"), 7),
        ("older_yes", {}, "-y burn", fs2("2.36.5000"), 0),
        ("psid_mismatch", {}, "-y burn", fs2(psid="MT_1080120023"), 1),
        ("wrong_format", {}, "-y burn", images.image("20.39.1002", PSID), 1),
        ("empty_psid", {}, "-y burn", fs2(psid=""), 1),
        ("failsafe_mix", {}, "-y burn", fs2(failsafe=False), 1),
        ("semaphore", {"locked": True}, "-y burn", fs2(), 1),
        ("nonfailsafe_declined", {"failsafe": False}, "burn", fs2(failsafe=False), 1),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mstflint_answers_as_the_real_one(tmp_path, transcript, name, state, line, image, status):
    bench = Bench(tmp_path, "ConnectX-3")
    bench.card.set(**state)
    assert bench.run(f"mstflint {line}", image) == (transcript(f"firmware-emulated/{name}.txt"), status)


@pytest.mark.parametrize(("name", "failsafe"), [("interrupted", True), ("nonfailsafe_interrupted", False)])
def test_an_interrupted_burn_spares_only_a_failsafe_flash(tmp_path, transcript, name, failsafe):
    bench = Bench(tmp_path, "ConnectX-3", failsafe=failsafe, faults={"during-burn": "hang"})
    burn = bench.start("mstflint -y burn", fs2(failsafe=failsafe))
    while not bench.card.count("hang") and burn.poll() is None:
        time.sleep(0.01)
    assert "semaphore" in bench.run("mstflint q")[0]
    burn.terminate()
    output = burn.communicate()[0]
    assert (burn.returncode, bench.card.version, bench.card.bootable) == (-15, "2.40.5030", failsafe)
    assert output == transcript(f"firmware-emulated/{name}.txt")


def lines(text):
    return [line.rstrip() for line in text.splitlines() if line.strip() and "%" not in line]


def test_mstconfig_answers_for_a_connectx3_as_the_real_one(tmp_path, transcript):
    output, _ = Bench(tmp_path, "ConnectX-3").run("mstconfig -y set LINK_TYPE_P1=2")
    real = transcript("firmware-tools/mstconfig_set_cx3.txt")
    assert lines(re.sub("Device: .*", "", output)) == lines(re.sub("Device: .*", "", real))


def test_the_guests_stand_ins_answer_and_act_as_the_real_tools(make_rack, tmp_path):
    host = make_rack(1)["node01"]
    bench, new = Bench(tmp_path, "ConnectX-6", host.cards[0].pci), images.write_image(tmp_path, CX6.new, CX6.psid)
    for line in (
        "mstflint query",
        f"mstflint -i {images.write_image(tmp_path, CX6.old, CX6.psid)} burn",
        f"mstflint -i {images.write_image(tmp_path, CX6.new, 'MT_0000000999')} burn",
        f"mstflint -i {new} burn",
        "mstflint query",
        "mstflint --no_fw_ctrl query",
        "mstconfig -y set LINK_TYPE_P1=2",
        "mstconfig -e query LINK_TYPE_P1",
        "mstfwreset query",
        "mstfwreset --level 3 --sync 0 -y reset",
        "mstconfig -y set LINK_TYPE_P1=1",
        "mstfwreset --level 3 --sync 1 -y reset",
    ):
        output, status = bench.run(line, device=bench.card.pci)
        real = host.run(line.replace(" ", f" -d {bench.card.pci} ", 1), check=False)
        assert (lines(output), status) == (lines(real.stdout), real.returncode), line
        states = [(card.flash, card.running, card.modes, len(card.log)) for card in (bench.card, host.cards[0])]
        assert states[0] == states[1], line
    assert [entry["action"] for entry in host.cards[0].log] == ["burn", "set", "reset", "set", "reset"]


def test_a_fault_strikes_once(tmp_path):
    bench = Bench(tmp_path, "ConnectX-3", faults={"before-set": "die", "after-set": "fail"})
    assert [bench.run("mstconfig -y set LINK_TYPE_P1=2")[1] for _ in range(3)] == [-9, 3, 0]
    assert bench.card.count("set") == 2


def test_mlx4_remembers_a_refused_port_type(tmp_path):
    card = Card.create(tmp_path, PCI, images.GUID, "ConnectX-3", mixed_ports=False)
    with pytest.raises(OSError, match="Only same port types") as refusal:
        mlx4.store(card, 0, "eth\n")
    assert (refusal.value.errno, card.modes) == (errno.EOPNOTSUPP, ["ib", "ib"])
    assert mlx4.store(card, 1, "eth\n")
    assert card.modes == ["eth", "eth"]


def test_the_rdma_device_comes_and_goes_with_its_module(tmp_path):
    card, root = Card.create(tmp_path / "cards", PCI, images.GUID, "ConnectX-6", ports=2), tmp_path / "sys"
    statuses = {images.GUID + 1: PortStatus(ACTIVE, 5, 1, (0x7FFF, 0x8010))}
    Tree(root).draw(face([card], {"ib_core", "mlx5_core", "mlx5_ib"}, statuses))
    device = root / "class/infiniband/mlx5_1"
    assert (device / "device").resolve().name == "0000:7f:00.1"
    assert [(device / "ports/1" / name).read_text() for name in ("state", "pkeys/1")] == ["4: ACTIVE\n", "0x8010\n"]
    Tree(root).draw(face([card], {"mlx5_core"}, statuses))
    assert not list(root.rglob("infiniband"))
    assert (root / "bus/pci/devices" / PCI / "driver").resolve().name == "mlx5_core"
