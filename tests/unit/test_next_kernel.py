"""Which kernel boots next, what it would lose, and what mends that."""

import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.drivers.compare import kernel_package
from ansible_collections.linkup.rdma.plugins.module_utils.kernels import next_boot
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects import make_plan
from support.hosts import KERNEL, healthy
from support.kernels import FILES, NEXT, install_kernel, upgraded
from support.racks import codes_of, findings_of, make_rack

DEBIAN_MENU = f"""   set default="${{next_entry}}"
   set default="%s"
}}
menuentry 'Debian GNU/Linux' --class debian $menuentry_id_option 'gnulinux-simple-1' {{
\tlinux\t/vmlinuz-{NEXT} root=/dev/sda1
}}
submenu 'Advanced options' $menuentry_id_option 'gnulinux-advanced-1' {{
\tmenuentry 'Linux {NEXT}' $menuentry_id_option 'gnulinux-{NEXT}' {{
\t\tlinux\t/vmlinuz-{NEXT} root=/dev/sda1
\t}}
\tmenuentry 'Linux {KERNEL}' $menuentry_id_option 'gnulinux-{KERNEL}' {{
\t\tlinux\t/vmlinuz-{KERNEL} root=/dev/sda1
\t}}
}}
"""


def inspected(host, *lines):
    return host.output("newest-kernel", "".join(f"{line}\n" for line in (f"release {NEXT}", *lines)))


def mends_of(host):
    steps = make_plan(make_rack({"node01": host})).steps.get("kernel", {}).get("node01", [])
    return [change for step in steps for change in step.changes]


@pytest.mark.parametrize(
    ("default", "environment", "release"),
    [
        ("0", "", NEXT),
        ("1>1", "", KERNEL),
        (f"Advanced options>Linux {KERNEL}", "", KERNEL),
        ("${saved_entry}", f"saved_entry=gnulinux-advanced-1>gnulinux-{KERNEL}\n", KERNEL),
        ("${saved_entry}", "", NEXT),
        ("0", "saved_entry=1>1\nnext_entry=\n", NEXT),
        ("0", "next_entry=1>1\n", KERNEL),
        ("no such entry", "", NEXT),
    ],
)
def test_grub_chooses_the_next_kernel(default, environment, release):
    host = upgraded().text("/boot/grub/grub.cfg", DEBIAN_MENU % default).text("/boot/grub/grubenv", environment)
    assert host.survey().kernels.next.release == release


@pytest.mark.parametrize(("saved", "release"), [(f"abc-{KERNEL}", KERNEL), ("1", KERNEL), ("0", NEXT)])
def test_el_keeps_its_entries_in_files(saved, release):
    host = upgraded("rocky").text("/boot/grub2/grub.cfg", 'set default="${saved_entry}"\nblscfg\n')
    for each in (KERNEL, NEXT):
        host.text(f"/boot/loader/entries/abc-{each}.conf", f"title Rocky ({each})\nlinux /vmlinuz-{each}\n")
    assert host.text("/boot/grub2/grubenv", f"saved_entry={saved}\n").survey().kernels.next.release == release


def test_an_update_of_el_is_newer_than_the_kernel_that_its_release_came_with(tmp_path):
    first, update = "5.14.0-427.el9.x86_64", "5.14.0-427.13.1.el9_4.x86_64"
    host = healthy("rocky").text("/boot/grub2/grub.cfg", 'set default="0"\nblscfg\n')
    for release in (first, update):
        install_kernel(host, release).text(f"/boot/loader/entries/abc-{release}.conf", f"linux /vmlinuz-{release}\n")
        (tmp_path / f"vmlinuz-{release}").touch()
    assert host.survey().kernels.next.release == update
    assert host.without("/boot/grub2/*").survey().kernels.next.release == update
    script = next_boot._INSPECT_NEWEST.replace("/boot", str(tmp_path))
    listed = subprocess.run(["sh", "-c", script, "sh", first], capture_output=True, text=True)
    assert listed.stdout == f"release {update}\n"


def test_without_grub_the_newest_boots_and_without_an_image_none_is_known():
    assert upgraded().survey().kernels.next.release == NEXT
    assert upgraded().without("/boot/*").survey().kernels.next is None


@pytest.mark.parametrize("vendor", [False, True])
def test_a_sound_upgrade_needs_nothing(vendor):
    host = inspected(upgraded(vendor=vendor))
    assert (codes_of(host), mends_of(host)) == ([], [])


def test_a_lost_module_is_found_before_the_reboot():
    host = upgraded().without(f"/lib/modules/{NEXT}/*/mlx5_ib.ko")
    [finding] = findings_of(host)
    assert (finding.code, finding.subject) == ("modules-missing-for-kernel", f"kernel {NEXT}")
    assert finding.seen == f"at the next boot: kernel {NEXT} has no mlx5_ib"
    assert mends_of(host) == [f"install the package with mlx5_ib for kernel {NEXT}"]


def test_a_loaded_module_whose_file_is_gone_would_not_survive_a_reboot():
    host = install_kernel(healthy(), KERNEL).without("*/mlx5_ib.ko")
    assert codes_of(host) == ["modules-missing-for-kernel"]


def test_a_stale_index_needs_only_depmod():
    assert mends_of(upgraded().text(f"/lib/modules/{NEXT}/modules.dep", "")) == [f"run depmod for kernel {NEXT}"]


def test_a_vendor_stack_that_was_not_built_for_the_next_kernel():
    host = upgraded(vendor=True, next_vendor=False)
    assert codes_of(host) == ["modules-missing-for-kernel"]
    assert mends_of(host) == [f"build the added modules for kernel {NEXT} with DKMS"]


def test_an_initramfs_from_before_the_vendor_stack():
    host = inspected(upgraded(vendor=True), f"lib/modules/{NEXT}/kernel/{FILES['mlx5_core']}/mlx5_core.ko")
    assert codes_of(host) == ["module-stack-mixed"]
    assert mends_of(host) == [f"rebuild the initramfs of kernel {NEXT}"]


def test_a_missing_initramfs_matters_only_where_the_running_kernel_has_one():
    assert codes_of(upgraded().without(f"/boot/initrd.img-{NEXT}")) == ["initramfs-missing"]
    assert codes_of(upgraded().without("/boot/initrd.img-*")) == []


def test_half_a_driver_in_the_initramfs_matters_only_if_nothing_loads_the_rest():
    host = inspected(upgraded(), f"lib/modules/{NEXT}/kernel/{FILES['mlx5_core']}/mlx5_core.ko")
    assert codes_of(host) == []
    [finding] = findings_of(host.without("/etc/modules-load.d/*"))
    assert (finding.code, finding.severity) == ("rdma-driver-not-loaded", "warning")


@pytest.mark.parametrize(
    ("lockdown", "signer", "codes"),
    [
        ("none [integrity] confidentiality", "", ["module-signature-rejected"]),
        ("none [integrity] confidentiality", " Another key", ["module-signature-rejected"]),
        ("none [integrity] confidentiality", " DKMS module signing key", []),
        ("[none] integrity confidentiality", "", []),
    ],
)
def test_signatures_under_secure_boot(lockdown, signer, codes):
    host = inspected(upgraded(vendor=True), f"signer mlx5_core{signer}").text("/sys/kernel/security/lockdown", lockdown)
    host.text("/proc/keys", "0a1b I------ 1 perm 1f010000 0 0 asymmetri DKMS module signing key: 12ab: X509.rsa []\n")
    assert codes_of(host) == codes


def test_a_module_that_the_next_boot_will_block():
    host = upgraded().text("/etc/default/grub", 'GRUB_CMDLINE_LINUX="quiet modprobe.blacklist=mlx5_ib"\n')
    assert [finding.seen for finding in findings_of(host)] == ["at the next boot: /etc/default/grub blocks mlx5_ib"]


@pytest.mark.parametrize(
    ("release", "package"),
    [
        ("5.14.0-427.el9.x86_64", "kernel-modules-5.14.0-427.el9.x86_64"),
        ("5.14.0-427.el9.aarch64+64k", "kernel-64k-modules-5.14.0-427.el9.aarch64"),
    ],
)
def test_el_names_a_variant_of_its_kernel_in_the_package(release, package):
    assert kernel_package(healthy("rocky").survey().system._replace(kernel=release)) == package
