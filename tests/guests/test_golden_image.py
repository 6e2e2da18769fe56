"""linkup image on a real Debian root that provision has prepared in a chroot."""

import json
import os
import tempfile
from pathlib import Path

import pytest

from lab.golden import golden_root, provision
from support import roots
from support.command import linkup

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="mmdebstrap and chroot need root")


@pytest.fixture(scope="module")
def root():
    return golden_root()


@pytest.fixture(scope="module")
def made(root):
    """Makes the root in a format, once. They take gigabytes, so they are not left in pytest's folder."""
    with tempfile.TemporaryDirectory() as folder:
        makers = {
            "tar": lambda target: roots.tar(root, target),
            "gzip": lambda target: roots.tar(root, target, "pigz -1"),
            "xz": lambda target: roots.tar(root, target, "xz -0 -T2"),
            "zstd": lambda target: roots.tar(root, target, "zstd -1"),
            "squashfs": lambda target: roots.squashfs(root, target, "-comp", "zstd", "-Xcompression-level", "1"),
            "docker": lambda target: roots.docker_save([make("tar")], target),
            "oci": lambda target: roots.oci([make("gzip")], target),
            "raw": lambda target: roots.raw_disk(target, [root], mib=1200),
            "qcow2": lambda target: roots.qcow2(make("raw"), target),
        }

        def make(name):
            target = Path(folder, name)
            return root if name == "folder" else target if target.exists() else makers[name](target)

        yield make


@pytest.fixture
def copy(root, tmp_path):
    """The root under an overlay, which a test may change."""
    upper, work, merged = (tmp_path / name for name in ("upper", "work", "root"))
    for folder in (upper, work, merged):
        folder.mkdir()
    roots.run("mount", "-t", "overlay", "-o", f"lowerdir={root},upperdir={upper},workdir={work}", "copy", merged)
    yield roots.SmallRoot(merged)
    roots.run("umount", merged)


def judge(path, *options, status=0):
    done = linkup("image", path, "--json", *options)
    assert done.returncode == status, done.stdout + done.stderr
    return list(json.loads(done.stdout)["hosts"].values())


def summary(report):
    return [(item["severity"], item["code"], "-cloud-" in item["subject"]) for item in report["findings"]]


BOOT = ("--boot", "--boot-timeout", "1800")
ONLY_THE_CLOUD_KERNEL_LACKS_IPOIB = [("warning", "ipoib-missing", True)]


def test_provision_had_installed_the_stack_and_changes_nothing_more(root, copy, tmp_path):
    assert "changed=1" in (root.parent / "provision.log").read_text()
    assert "changed=0" in provision(copy.path, tmp_path)


@pytest.mark.parametrize("name", ["folder", "tar", "gzip", "xz", "zstd", "squashfs", "raw", "qcow2"])
def test_it_passes_in_each_format(name, made):
    [report] = judge(made(name), "--cards", "ConnectX-3,ConnectX-7")
    assert summary(report) == ONLY_THE_CLOUD_KERNEL_LACKS_IPOIB


@pytest.mark.parametrize("name", ["docker", "oci"])
def test_it_passes_as_a_container(name, made):
    assert [report["verdict"] for report in judge(made(name))] == ["ok"]


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        ("usr/lib/modules/*/kernel/drivers/infiniband/core/ib_core.ko", "modules-missing-for-kernel"),
        ("usr/lib/*/libmlx5.so.1.*", "provider-missing"),
        ("usr/lib/*/libnl-route-3.so.*", "libibverbs-missing"),
        ("etc/s*/*.d/99-linkup.conf", "memlock-low"),
    ],
)
def test_a_broken_copy_fails(pattern, code, copy):
    copy.remove(pattern)
    [report] = judge(copy.path, status=1)
    assert {item["code"] for item in report["findings"] if item["severity"] == "error"} == {code}


def test_it_boots_and_carries_rdma_and_is_left_as_it_was(made):
    disk = made("qcow2")
    before = disk.stat().st_mtime_ns
    files, standard, cloud = judge(disk, *BOOT)
    assert summary(files) == ONLY_THE_CLOUD_KERNEL_LACKS_IPOIB
    assert (standard["verdict"], [port["proven"] for port in standard["ports"]]) == ("ok", [True])
    assert (cloud["verdict"], "has no Soft-RoCE" in cloud["findings"][0]["seen"]) == ("unknown", True)
    assert disk.stat().st_mtime_ns == before


def test_a_boot_shows_what_the_files_do_not(copy, tmp_path):
    """As a tar, which takes the other way into QEMU."""
    copy.write("usr/lib/systemd/systemd", b"\x7fELF cut short")
    archive = roots.tar(copy.path, tmp_path / "root.tar")
    files, standard, _ = judge(archive, *BOOT, status=1)
    archive.unlink()
    assert files["verdict"] == "warning"
    [finding] = standard["findings"]
    assert (finding["code"], "Attempted to kill init" in finding["seen"]) == ("image-boot-failed", True)
