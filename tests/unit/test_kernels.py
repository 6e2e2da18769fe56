"""The judgement of one kernel. test_image_faults.py goes through real files for each fault."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.devices.system import System
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.evidence import Evidence
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel.check import check_kernel
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel.installed import (
    read_blocked_at_boot,
    read_kernels,
)

CORE = "kernel/drivers/infiniband/core"
NAMES = ("mlx5_core", "mlx5_ib", "ib_uverbs", "rdma_ucm", "ib_umad", "ib_ipoib")


def evidence_of(*releases, dependency=f"{CORE}/ib_core.ko", on_disk=True):
    evidence = Evidence(complete=True)
    for release in releases:
        folder = f"/lib/modules/{release}"
        evidence.add_text(f"{folder}/modules.dep", "".join(f"{CORE}/{name}.ko: {dependency}\n" for name in NAMES))
        for path in [*(f"{CORE}/{name}.ko" for name in NAMES), *([dependency] if on_disk else [])]:
            evidence.add_entry(f"{folder}/{path}", 0o644)
    return evidence


def judged(evidence):
    (kernel,) = read_kernels(evidence)
    return check_kernel(kernel, ["mlx5"], System(family="debian"), {})


def test_kernels_come_oldest_first_without_leftovers_and_rescue_images():
    evidence = evidence_of("6.12.9-amd64", "6.1.0-10-amd64", "6.1.0-9-amd64")
    evidence.add_text("/lib/modules/5.10.0-1-amd64/modules.dep", "")
    evidence.add_entry("/boot/vmlinuz-0-rescue-0123", 0o644)
    assert [kernel.release for kernel in read_kernels(evidence)] == ["6.1.0-9-amd64", "6.1.0-10-amd64", "6.12.9-amd64"]


def test_a_whole_kernel_has_no_finding():
    assert judged(evidence_of("6.1.0")) == []


def test_a_lost_dependency_is_named():
    (finding,) = judged(evidence_of("6.1.0", on_disk=False))
    assert (finding.code, finding.seen) == ("modules-missing-for-kernel", "kernel 6.1.0 has no ib_core")


def test_a_module_that_is_gone_from_the_index_too_is_mended_by_its_package():
    (kernel,) = read_kernels(evidence_of("6.1.0"))
    (finding,) = check_kernel(kernel, ["mlx4"], System(family="debian"), {})
    assert finding.fix.startswith("if they were deleted, apt-get install --reinstall linux-image-6.1.0;")


def test_an_extra_package_that_is_installed_is_installed_again():
    (kernel,) = read_kernels(evidence_of("6.8.0"))
    (finding,) = check_kernel(kernel, ["mlx4"], System(family="debian", distribution="ubuntu"), {})
    assert finding.fix.endswith("if it is installed, apt-get install --reinstall linux-modules-extra-6.8.0")


@pytest.mark.parametrize(
    ("release", "listed", "on_disk", "fix"),
    [
        ("6.1.0", True, False, "apt-get install --reinstall linux-image-6.1.0"),
        ("6.1.0", False, False, "if it was deleted, apt-get install --reinstall linux-image-6.1.0;"),
        ("6.1.0", False, True, "depmod 6.1.0"),
        ("6.1.0-cloud-amd64", False, False, "for IPoIB, use the distribution's standard kernel"),
    ],
)
def test_the_fix_for_ipoib_follows_its_cause(release, listed, on_disk, fix):
    evidence, folder = evidence_of(release), f"/lib/modules/{release}"
    if not listed:
        index = f"{folder}/modules.dep"
        evidence.texts[index] = evidence.texts[index].partition(f"{CORE}/ib_ipoib")[0]
    if not on_disk:
        del evidence.modes[f"{folder}/{CORE}/ib_ipoib.ko"]
    (finding,) = judged(evidence)
    assert (finding.code, finding.fix[: len(fix)]) == ("ipoib-missing", fix)


def test_a_dependency_that_the_table_does_not_look_for_is_not_called_lost():
    assert judged(evidence_of("6.1.0", dependency="kernel/lib/rare.ko", on_disk=False)) == []


@pytest.mark.parametrize(
    ("line", "blocked"),
    [
        ('GRUB_CMDLINE_LINUX="modprobe.blacklist=nouveau,mlx5-ib quiet"', {"nouveau", "mlx5_ib"}),
        ("module_blacklist=mlx5_core", {"mlx5_core"}),
        ('#GRUB_CMDLINE_LINUX="module_blacklist=mlx5_core"', set()),
    ],
)
def test_the_command_line_blocks_modules(line, blocked):
    evidence = Evidence(complete=True)
    evidence.add_text("/etc/default/grub", line)
    assert set(read_blocked_at_boot(evidence)) == blocked
