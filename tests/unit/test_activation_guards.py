"""What holds back a reset, on a made-up /sys and /proc."""

import glob
from types import SimpleNamespace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base import files
from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.base.outcome import Outcome
from ansible_collections.linkup.rdma.plugins.module_utils.devices.cards import Card
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import connection, subnet_managers, users
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import CARD_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.guards import Care
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.host import View
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.staged import VERSION, Pending, Staged
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.activation import apply as converge
from support.firmware import CX6, flint_query
from support.hosts import healthy

PCI, SECOND_PORT, VF, OTHER = "0000:41:00.0", "0000:41:00.1", "0000:41:00.2", "0000:81:00.0"
CARD = Card(PCI, [PCI, SECOND_PORT], ["mlx5_0"], [], driver="mlx5_core")
FUNCTIONS, TARGETS, NVMET = "sys/bus/pci/devices", "sys/kernel/config/target", "sys/kernel/config/nvmet/ports/1"
MOUNTS = "proc/self/mounts"
JOB = {"proc/7/comm": "lmp", "sys/class/infiniband_verbs/uverbs1/ibdev": "mlx5_0"}


def make(root, tree):
    """A value that starts with -> is a link."""
    for name, text in tree.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if text.startswith("->"):
            (root / name).symlink_to(text[2:])
        else:
            (root / name).write_text(f"{text}\n")


@pytest.fixture
def root(tmp_path, monkeypatch):
    def inside(path):
        return path if path.startswith(str(tmp_path)) else f"{tmp_path}{path}"

    monkeypatch.setattr(users, "PCI", inside(users.PCI))
    monkeypatch.setattr(users, "glob", SimpleNamespace(glob=lambda pattern: glob.glob(inside(pattern))))
    monkeypatch.setattr(users, "read_text", lambda path: files.read_text(inside(path)))
    monkeypatch.setattr(connection, "_NET", inside("/net"))
    return tmp_path


@pytest.mark.parametrize(
    ("tree", "found"),
    [
        ({**JOB, "proc/7/fd/3": "->/jail/dev/infiniband/uverbs1 (deleted)"}, "lmp (pid 7)"),
        ({**JOB, "proc/7/fd/3": "->/dev/infiniband/uverbs10"}, None),
        ({**JOB, "proc/7/fd/3": "->/dev/infiniband/uverbs1", "proc/7/comm": "ibacm"}, None),
        (
            {**JOB, "proc/7/fd/3": "->/dev/infiniband/uverbs5", f"{FUNCTIONS}/{VF}/infiniband_verbs/uverbs5/dev": ""},
            "lmp (pid 7)",
        ),
        ({f"{FUNCTIONS}/{SECOND_PORT}/driver": "->vfio-pci"}, f"{SECOND_PORT}, which is bound to vfio-pci"),
        ({f"{FUNCTIONS}/{VF}/driver": "->mlx5_vfio_pci"}, f"{VF}, which is bound to mlx5_vfio_pci"),
        ({f"{FUNCTIONS}/{VF}/driver": "->mlx5_core", f"{FUNCTIONS}/{OTHER}/driver": "->vfio-pci"}, None),
        ({MOUNTS: "10.0.0.1@o2ib:/fs /lustre lustre rw 0 0"}, "the mount /lustre"),
        ({MOUNTS: "10.0.0.1@tcp:/fs /lustre lustre rw 0 0"}, None),
        ({MOUNTS: "proc /proc proc rw 0 0\nnas:/a /fast nfs4 rw,proto=rdma,port=20049 0 0"}, "the mount /fast"),
        ({MOUNTS: "nas:/rdma /home nfs4 rw,proto=tcp 0 0"}, None),
        ({"proc/fs/nfsd/portlist": "tcp 2049\nrdma 20049"}, "the NFS server"),
        ({"proc/fs/nfsd/portlist": "tcp 2049"}, None),
        ({f"{NVMET}/addr_trtype": "rdma", f"{NVMET}/subsystems/nqn": ""}, "the NVMe target on port 1"),
        ({f"{NVMET}/addr_trtype": "tcp", f"{NVMET}/subsystems/nqn": ""}, None),
        ({f"{NVMET}/addr_trtype": "rdma"}, None),
        ({f"{TARGETS}/iscsi/iqn/tpgt_1/np/192.0.2.1:3260/iser": "1"}, "this host's iSER target"),
        ({f"{TARGETS}/iscsi/iqn/tpgt_1/np/192.0.2.1:3260/iser": "0"}, None),
        ({f"{TARGETS}/srpt/0xfe80/tpgt_1/enable": "1"}, "this host's SRP target"),
    ],
)
def test_who_uses_a_card(root, tree, found):
    make(root, tree)
    of_card = users.users_of(CARD, [CARD, Card(VF, [VF], [], [], parent=PCI)])
    assert [*of_card, *users.vf_users([VF], is_drained=False)] == [found] * bool(found)


GUEST = {"proc/7/comm": "qemu", f"{FUNCTIONS}/{VF}/driver": "->vfio-pci", f"{FUNCTIONS}/{VF}/iommu_group": "->41"}


@pytest.mark.parametrize(
    ("tree", "found"),
    [
        (GUEST, None),
        ({**GUEST, "proc/7/fd/3": "->/dev/vfio/41"}, "qemu (pid 7)"),
        ({**GUEST, "proc/7/fd/3": "->/dev/vfio/410"}, None),
        ({**GUEST, "proc/7/fd/3": "->/dev/vfio/devices/vfio2", f"{FUNCTIONS}/{VF}/vfio-dev/vfio2": ""}, "qemu (pid 7)"),
        ({f"{FUNCTIONS}/{VF}/driver": "->pciback"}, f"{VF}, which is bound to pciback"),
    ],
)
def test_on_a_drained_host_only_a_vf_that_is_held_is_in_use(root, tree, found):
    make(root, tree)
    assert users.vf_users([VF], is_drained=True) == [found] * bool(found)


def test_a_job_on_omni_path_needs_no_verbs_device(root):
    make(root, {**JOB, "proc/7/fd/3": "->/dev/hfi1_0"})
    assert users.users_of(CARD._replace(driver="hfi1"), []) == ["lmp (pid 7)"]
    assert users.users_of(CARD, []) == []


def test_a_bridge_of_open_vswitch_counts_as_each_port_of_the_switch(root, monkeypatch):
    make(root, {PCI: "", OTHER: "", "net/ens1/device": f"->{root / PCI}", "net/ens2/device": f"->{root / OTHER}"})
    make(root, {"net/ovs-system/lower_ens1": "", "net/ovs-system/lower_br0": ""})
    monkeypatch.setattr(connection, "_ssh_ends", lambda: ("192.0.2.1", "192.0.2.2"))
    monkeypatch.setattr(connection, "run", lambda _: Output(0, "192.0.2.1 dev br0", ""))
    assert connection.carrying_functions() == {PCI}


@pytest.mark.parametrize(("process", "spared"), [("opensm", True), ("sshd", False)])
def test_a_master_that_does_not_answer_is_spared_while_opensm_runs(root, monkeypatch, process, spared):
    make(root, {"proc/7/comm": process})
    monkeypatch.setattr(subnet_managers, "run", lambda _: Output(255, "", "sminfo: iberror: query failed"))
    assert bool(subnet_managers.last_manager(healthy(lid=1).survey().ports)) == spared


def view_of(builder):
    survey = builder.survey()
    return View(survey.system, survey.cards, survey.ports, CARD_FACTS.of(survey))


@pytest.mark.parametrize(("guid", "psid", "both"), [(1, CX6.psid, 1), (2, CX6.psid, 0), (0, CX6.psid, 1), (0, "X", 0)])
def test_the_other_half_of_a_socket_direct_card_goes_down_too(guid, psid, both):
    builder = healthy(psid=CX6.psid).card(OTHER).port("mlx5_1", guid=0x21, psid=psid).stack()
    builder.output("flint", flint_query(CX6.new, CX6.old, CX6.psid, 1), PCI)
    builder.output("flint", flint_query(CX6.new, CX6.old, psid, guid), OTHER, status=0 if guid else 1)
    view = view_of(builder)
    assert [card.pci for card in view.with_other_halves(view.cards[:1])] == [PCI] + [OTHER] * both


def test_a_reset_that_the_driver_carries_out_is_waited_for_while_the_card_gives_no_answer(monkeypatch):
    def seen(running, status=0):
        return view_of(healthy(firmware=running).output("flint", flint_query(CX6.new, running, CX6.psid), PCI, status))

    staged, loaded = seen(CX6.old), seen(CX6.new)
    views = iter([staged, staged, seen(CX6.old, status=1), staged._replace(cards=[]), loaded])
    monkeypatch.setattr(converge, "look", lambda *_: next(views))
    monkeypatch.setattr(converge, "time", SimpleNamespace(monotonic=lambda: 0, sleep=lambda _: None))
    activation = converge._Activation("reset", None, Care(), -1, Outcome(False))
    activation._read_back([Pending(staged.cards[0], [Staged(VERSION, CX6.new)])], 1)
    assert activation.view is loaded
