"""linkup image without the extra that brings dissect."""

import os

import pytest
import tomllib

from support import roots
from support.command import CHECKOUT, linkup


@pytest.fixture
def check_without_dissect(tmp_path):
    (stubs := tmp_path / "stubs").mkdir()
    (stubs / "dissect.py").write_text("raise ModuleNotFoundError('No module named dissect', name='dissect')\n")
    env = {"PYTHONPATH": f"{stubs}{os.pathsep}{CHECKOUT / 'collections'}"}
    root = roots.debian(tmp_path / "root").path
    return lambda pack: linkup("image", pack(root, tmp_path / "image"), env=env)


@pytest.mark.parametrize(
    "pack",
    [
        lambda root, _: root,
        lambda root, target: roots.tar(root, target, "zstd"),
        lambda root, target: roots.oci([roots.tar(root, target.with_suffix(".gz"), "gzip -1")], target),
    ],
    ids=["directory", "tar", "container"],
)
def test_directories_and_archives_do_not_need_it(check_without_dissect, pack):
    done = check_without_dissect(pack)
    assert (done.returncode, done.stdout.strip(), done.stderr) == (0, "Hosts: 1 ok.", "")


@pytest.mark.parametrize(
    "pack",
    [
        roots.squashfs,
        lambda root, target: roots.raw_disk(target, [root]),
        lambda root, target: roots.qcow2(roots.raw_disk(target.with_suffix(".raw"), [root]), target),
    ],
    ids=["squashfs", "raw", "qcow2"],
)
def test_a_disk_or_squashfs_gets_the_install_command(check_without_dissect, pack):
    done = check_without_dissect(pack)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert done.stderr.endswith("-m pip install 'linkup-rdma[image]'\n")


def test_only_the_extra_installs_it():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert not any(name.startswith("dissect") for name in project["dependencies"])
    assert any(name.startswith("dissect") for name in project["optional-dependencies"]["image"])
