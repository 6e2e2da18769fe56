"""What else on a host depends on the stack, and must work after a change."""

import urllib.request
from types import SimpleNamespace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import stack_record as record
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.guards import Care
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.activation import apply as activation
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.driver_stack import dkms, repository, storage

CORE = "kernel/drivers/infiniband/core/ib_core.ko"
OFFERED = ["doca-ofed", "kmod-mlnx-nfsrdma", "mlnx-nfsrdma-dkms", "mlnx-nvme-dkms", "mlnx-nfsrdma-source"]


@pytest.mark.parametrize("path", ["kernel/nvidia-570srv/nvidia-peermem.ko", "kernel/net/lustre/ko2iblnd.ko"])
def test_a_prebuilt_module_among_the_kernels_own_is_refused(monkeypatch, path):
    monkeypatch.setattr(dkms, "read_text", lambda _: f"kernel/net/sunrpc/xprtrdma/rpcrdma.ko: {CORE}\n{path}: {CORE}\n")
    with pytest.raises(Refusal, match=path):
        dkms.dependents(["0.0-none"], ())


def packages_for(monkeypatch, files, offered=OFFERED, installed=()):
    monkeypatch.setattr(storage.glob, "glob", lambda pattern: [pattern] * (pattern in files))
    monkeypatch.setattr(storage, "read_text", files.get)
    return storage.packages_for("doca-3.2.1", offered, installed, is_image=False)


@pytest.mark.parametrize(
    ("path", "text", "packages"),
    [
        ("/etc/fstab", "nas:/a /a nfs rdma,port=20049 0 0\n", ["mlnx-nfsrdma-dkms"]),
        ("/etc/fstab", "#nas:/a /a nfs rdma 0 0\nrdma:/rdma /rdma nfs defaults 0 0\n", []),
        ("/proc/self/mounts", "nas:/a /a nfs4 rw,proto=rdma,port=20049 0 0\n", ["mlnx-nfsrdma-dkms"]),
        ("/proc/fs/nfsd/portlist", "rdma 20049\ntcp 2049\n", ["mlnx-nfsrdma-dkms"]),
        ("/sys/class/nvme/*/transport", "rdma\n", ["mlnx-nvme-dkms"]),
        ("/sys/class/nvme/*/transport", "pcie\n", []),
        ("/etc/nvme/discovery.conf", "--transport=rdma --traddr=192.0.2.1\n", ["mlnx-nvme-dkms"]),
    ],
)
def test_storage_over_rdma_gets_nvidias_modules(monkeypatch, path, text, packages):
    assert packages_for(monkeypatch, {path: text}) == packages


def test_storage_keeps_the_kind_of_package_that_it_has_and_is_refused_without_one(monkeypatch):
    files = {"/etc/fstab": "nas:/a /a nfs proto=rdma 0 0\n"}
    assert packages_for(monkeypatch, files, installed=["kmod-mlnx-nfsrdma"]) == ["kmod-mlnx-nfsrdma"]
    with pytest.raises(Refusal, match="driver-dependent-module"):
        packages_for(monkeypatch, files, ["doca-ofed"])


def test_a_host_with_half_a_stack_is_not_rebooted_for_something_else(monkeypatch, tmp_path):
    monkeypatch.setattr(record, "RECORD", str(tmp_path / "record.json"))
    monkeypatch.setattr(activation, "look", lambda *_: None)
    record.save(record.Record(unfinished=True))
    with pytest.raises(Refusal, match="driver-change-unfinished"):
        activation._Activation("reboot", [], Care(), -1, SimpleNamespace(check_mode=False)).run("kernel 6.12")


def test_a_key_s_redirect_may_not_leave_https():
    def follow(target):
        request = urllib.request.Request("https://mirror.example/key")
        return repository.StayOnHttps().redirect_request(request, None, 302, "Found", {}, target).full_url

    assert follow("https://other.example/key") == "https://other.example/key"
    with pytest.raises(OSError, match="not https"):
        follow("http://other.example/key")
