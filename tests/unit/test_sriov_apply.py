"""What the host does when the kernel or the network does not play along with a change of VFs."""

import errno
import subprocess
from unittest.mock import Mock

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import Port
from ansible_collections.linkup.rdma.plugins.module_utils.devices.selection import VfOptions
from ansible_collections.linkup.rdma.plugins.module_utils.devices.vfs import WantedVfs
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import guards, vfs
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.sriov import apply
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.sriov.compare import Work
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.sriov.facts import Function, Vf

PCI = "0000:41:00.0"
WANTED = WantedVfs("a", PCI, Port("", 1, 1, link_layer="Ethernet"), 4, VfOptions())


def refusal(function, *arguments):
    with pytest.raises(Refusal) as caught:
        function(*arguments)
    return caught.value.finding


def test_a_removal_that_hangs_does_not_count_as_a_host_left_as_it_was(monkeypatch):
    child = Mock(**{"wait.side_effect": subprocess.TimeoutExpired("sh", 1)})
    monkeypatch.setattr(vfs.subprocess, "Popen", lambda *_, **__: child)
    assert refusal(vfs.remove, PCI).code not in guards.CODES


def test_vfs_stay_while_the_way_to_the_controller_is_unknown(monkeypatch):
    monkeypatch.setattr(apply, "carrying_functions", lambda: None)
    work = Work.anew(WANTED, Function(8, [Vf(0, "0000:41:00.2", "mlx5_core", False, [], None)]))
    assert refusal(apply._spare_connection, [work]).code == "reset-cuts-connection"


@pytest.mark.parametrize(
    ("error", "code"), [(errno.ENOMEM, "pci-resources-unassigned"), (errno.ENOENT, "sriov-unavailable")]
)
def test_vfs_that_the_kernel_refuses_get_their_finding_and_autoprobe_is_put_back(tmp_path, monkeypatch, error, code):
    autoprobe, write = tmp_path / PCI / "sriov_drivers_autoprobe", apply._write
    autoprobe.parent.mkdir()
    autoprobe.write_text("1\n")

    def refuse_the_count(path, text):
        if path.endswith("sriov_numvfs"):
            raise OSError(error, "refused")
        write(path, text)

    monkeypatch.setattr(apply, "PCI", str(tmp_path))
    monkeypatch.setattr(apply, "_write", refuse_the_count)
    assert (refusal(apply._make, WANTED).code, autoprobe.read_text()) == (code, "1\n")
