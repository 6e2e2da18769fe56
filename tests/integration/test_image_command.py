"""linkup image as a user runs it, and provision on a host that is an image being built."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.image.errors import BadImage
from ansible_collections.linkup.rdma.plugins.plugin_utils.image.review import Request, review
from lab.rack import CardSpec, HostSpec
from support import roots
from support.command import linkup
from support.fresh_rack import codes_by_host

NOBODY = 65534
BOOT = f"root boot {roots.DEBIAN_KERNEL}"


@pytest.fixture
def root(tmp_path):
    return roots.debian(tmp_path / "root")


def test_the_reports_and_exit_statuses(root, tmp_path):
    root.remove("etc/libibverbs.d/mlx4.driver")
    sound = linkup("image", ".", cwd=root.path)
    assert (sound.returncode, sound.stdout.strip()) == (0, "Hosts: 1 ok.")

    junit, html = tmp_path / "image.xml", tmp_path / "image.html"
    failed = linkup("image", root.path, "--cards", "cx-6, connectx3,", "--json", "--junit", junit, "--html", html)
    assert (failed.returncode, json.loads(failed.stdout)["hosts"]["root"]["verdict"]) == (1, "failed")
    assert [failure.get("type") for failure in ElementTree.parse(junit).iter("failure")] == ["provider-missing"]
    assert "mlx4.driver" in html.read_text()


@pytest.mark.parametrize(
    ("arguments", "start"),
    [(["root", "--cards", "ConnectX-66"], "--cards: 'ConnectX-66' is not"), (["root/lib/os-release"], "root/lib/os-")],
)
def test_bad_input_is_one_line_and_status_2(arguments, start, root, tmp_path):
    done = linkup("image", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.startswith(start)


def codes_as_nobody(paths):
    """In a fork that has checked them once, since nobody may not be allowed to read the checkout."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            for path in paths:
                roots.codes(path)
            if os.geteuid() == 0:
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            os.write(writer, json.dumps([roots.codes(path) for path in paths]).encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as answer:
        found = json.load(answer)
    os.waitpid(child, 0)
    return found


@pytest.mark.skipif(os.geteuid() != 0, reason="the files must be another user's")
def test_no_format_needs_root():
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        root = roots.debian(directory / "root")
        root.remove("etc/libibverbs.d/mlx5.driver")
        root.write("etc/netplan/50.yaml")
        secret = shutil.copytree(root.path, directory / "secret", symlinks=True)
        layer = roots.tar(root.path, directory / "tar")
        images = [
            root.path,
            layer,
            *(roots.tar(root.path, directory / compressor, compressor) for compressor in ("gzip", "xz", "zstd")),
            roots.squashfs(root.path, directory / "squashfs"),
            roots.docker_save([layer], directory / "docker"),
            roots.oci([layer], directory / "oci"),
            roots.qcow2(roots.raw_disk(directory / "raw", [root.path]), directory / "qcow2"),
        ]
        subprocess.run(["chmod", "-R", "a+rX", directory], check=True)
        (secret / "etc/netplan/50.yaml").chmod(0o600)
        *found, partly = codes_as_nobody([*images, secret])
    assert found == [["provider-missing"]] * len(images)
    assert partly == ["provider-missing", "warning image-partly-read"]


def test_a_kernel_without_soft_roce_is_unknown_and_skipped_in_junit(root, tmp_path):
    done = linkup("image", root.path, "--boot", "--json", "--junit", tmp_path / "image.xml")
    hosts = json.loads(done.stdout)["hosts"]
    assert (done.returncode, hosts["root"]["verdict"], hosts[BOOT]["verdict"]) == (0, "ok", "unknown")
    [finding] = hosts[BOOT]["findings"]
    assert (finding["code"], "no Soft-RoCE" in finding["seen"]) == ("image-boot-unknown", True)
    assert ElementTree.parse(tmp_path / "image.xml").getroot().get("skipped") == "1"


@pytest.fixture
def bootable(root):
    """It has all that is looked for before QEMU starts, and a kernel that is none."""
    names = ("rdma_rxe", "virtio_pci", "virtio_blk", "overlay", "squashfs", "dummy")
    root.write(f"usr/lib/modules/{roots.DEBIAN_KERNEL}/modules.builtin", "".join(f"kernel/{n}.ko\n" for n in names))
    for name in ("etc/libibverbs.d/rxe.driver", "usr/lib/systemd/systemd", "usr/bin/python3"):
        root.write(name)
    return root


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        ("usr/bin/python3", "no /usr/bin/python3"),
        ("usr/lib/systemd", "no /usr/lib/systemd/systemd"),
        ("etc/libibverbs.d/rxe.driver", "no provider for Soft-RoCE"),
        ("boot", "no vmlinuz"),
        ("usr/**/mlx5_ib.ko", "its files have the error modules-missing-for-kernel"),
    ],
)
def test_what_cannot_be_booted_is_unknown_with_the_reason(pattern, words, bootable):
    bootable.remove(pattern)
    report = review(bootable.path, Request(boot_seconds=60)).hosts[BOOT]
    assert (report.verdict, words in report.findings[0].seen) == ("unknown", True)


def test_a_container_is_not_booted(bootable):
    assert review(bootable.path, Request(container=True, boot_seconds=60)).hosts["root boot"].verdict == "unknown"


def test_a_missing_emulator_is_bad_usage(bootable, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(BadImage, match="--boot needs qemu-system"):
        review(bootable.path, Request(boot_seconds=60))


def test_provision_of_an_image_leaves_the_build_machines_card_alone(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-6")], installed=False)])
    host = rack["node01"]
    variables = {"rdma_cards": "connectx-3", "rdma_ports": {"mode": "eth"}, "rdma_activation": "reboot"}
    rack.write_inventory({**variables, "rdma_report_json": str(rack.inventory.with_name("report.json"))})
    untouched, modules, log = host.changes(), host.read("/proc/modules"), host.cards[0].log

    assert rack.module(host, "drivers", {"cards": ["ConnectX-3"]}, check=True)["changed"]
    assert host.changes() == untouched
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout
    assert codes_by_host(rack) == {"node01": ["image-not-proven"]}
    assert "mlx4_ib" in host.read("/etc/modules-load.d/linkup.conf")
    assert host.exists("/etc/libibverbs.d/mlx4.driver")
    assert (host.read("/proc/modules"), host.cards[0].log) == (modules, log)
    assert not rack.module(host, "drivers", {"cards": ["ConnectX-3"]})["changed"]
