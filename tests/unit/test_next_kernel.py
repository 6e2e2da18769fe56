"""Which kernel boots next, what it would lose, and what repairs that."""

import subprocess
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel import facts as next_boot
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel.facts import KERNEL_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel.missing import kernel_package
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture, parse_capture, to_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from support.hosts import KERNEL, healthy
from support.kernels import FILES, NEXT, install_kernel, upgraded
from support.racks import codes_of, findings_of, make_rack

FORMAT_1 = Path(__file__).parents[1] / "fixtures/captures/format-1"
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


# What the survey keeps of EL 8's grub.cfg: the header, two functions' ends, 08_fallback_counting and 10_linux.
EL_MENU = """   set default="${next_entry}"
   set default="${saved_entry}"
}
}
    set default=1
blscfg
"""


def el_host(folder="/boot/grub2", saved=f"abc-{NEXT}", script=EL_MENU, host=None):
    host = host or upgraded("rocky")
    for each in (KERNEL, NEXT):
        host.text(f"/boot/loader/entries/abc-{each}.conf", f"title Rocky ({each})\nlinux /vmlinuz-{each}\n")
    return host.text(f"{folder}/grub.cfg", script).text(f"{folder}/grubenv", f"saved_entry={saved}\n")


def inspected(host, *lines):
    return host.output("newest-kernel", "".join(f"{line}\n" for line in (f"release {NEXT}", *lines)))


def repairs_of(host):
    steps = make_plan(make_rack({"node01": host})).steps.get("kernel", {}).get("node01", [])
    return [change.text for step in steps for change in step.changes]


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
    assert KERNEL_FACTS.of(host.survey()).next.release == release


@pytest.mark.parametrize(
    ("saved", "release"),
    [(f"abc-{KERNEL}", KERNEL), (f"abc-{NEXT}", NEXT), (f"Rocky ({KERNEL})", KERNEL), ("1", KERNEL), ("0", NEXT)],
)
def test_el_keeps_its_entries_in_files(saved, release):
    assert KERNEL_FACTS.of(el_host(saved=saved).survey()).next.release == release


def test_a_new_default_kernel_of_el_without_its_modules_is_found():
    assert codes_of(el_host().without(f"/lib/modules/{NEXT}/*/mlx5_ib.ko")) == ["modules-missing-for-kernel"]


def test_a_default_that_a_site_sets_after_the_header_beats_even_a_one_time_entry():
    host = el_host(script=EL_MENU + "set default=1\n").text("/boot/grub2/grubenv", "saved_entry=0\nnext_entry=0\n")
    assert KERNEL_FACTS.of(host.survey()).next.release == KERNEL


def test_a_script_that_never_reads_the_one_time_entry():
    host = el_host(script="set default=1\nblscfg\n").text("/boot/grub2/grubenv", "next_entry=0\n")
    assert KERNEL_FACTS.of(host.survey()).next.release == KERNEL


def test_an_entry_without_a_kernel_takes_no_place_in_the_menu():
    host = el_host(saved="1").text("/boot/loader/entries/abc-9-memtest.conf", "title memtest\n")
    assert KERNEL_FACTS.of(host.survey()).next.release == KERNEL


@pytest.mark.parametrize("vendor", ["rocky", "almalinux", "redhat", "anolis"])
def test_el_8_on_uefi_keeps_its_script_under_the_vendor(vendor):
    host = el_host(f"/boot/efi/EFI/{vendor}", saved="1").entry("/sys/firmware/efi")
    assert KERNEL_FACTS.of(host.survey()).next.release == KERNEL


@pytest.mark.parametrize(("uefi", "release"), [(True, KERNEL), (False, NEXT)])
def test_of_two_scripts_the_firmware_decides(uefi, release):
    host = el_host("/boot/efi/EFI/rocky", saved="1", host=el_host(saved="0"))
    assert KERNEL_FACTS.of((host.entry("/sys/firmware/efi") if uefi else host).survey()).next.release == release


@pytest.mark.parametrize("folder", ["/boot/efi/EFI/rocky", "/boot/grub2"])
def test_the_script_that_an_earlier_system_left_on_the_efi_partition_is_not_read(folder):
    host = el_host("/boot/efi/EFI/centos", saved="0").text("/boot/efi/EFI/rocky/grub.cfg", "")
    assert (
        KERNEL_FACTS.of(el_host(folder, saved="1", host=host).entry("/sys/firmware/efi").survey()).next.release
        == KERNEL
    )


def test_a_capture_of_an_earlier_release_still_shows_its_next_kernel():
    host = el_host("/boot/efi/EFI/redhat", saved="1").without(f"/lib/modules/{KERNEL}/*/mlx5_ib.ko")
    capture = to_capture(Collected("node01", host.evidence()))
    capture.asked = parse_capture((FORMAT_1 / "host-001.linkup.json").read_bytes()).asked
    upcoming = KERNEL_FACTS.of(read_survey(from_capture(capture).evidence)).next
    assert (upcoming.release, upcoming.lost) == (KERNEL, [f"kernel/{FILES['mlx5_ib']}/mlx5_ib.ko"])


def test_an_update_of_el_is_newer_than_the_kernel_that_its_release_came_with(tmp_path):
    first, update = "5.14.0-427.el9.x86_64", "5.14.0-427.13.1.el9_4.x86_64"
    host = healthy("rocky").text("/boot/grub2/grub.cfg", 'set default="0"\nblscfg\n')
    for release in (first, update):
        install_kernel(host, release).text(f"/boot/loader/entries/abc-{release}.conf", f"linux /vmlinuz-{release}\n")
        (tmp_path / f"vmlinuz-{release}").touch()
    assert KERNEL_FACTS.of(host.survey()).next.release == update
    assert KERNEL_FACTS.of(host.without("/boot/grub2/*").survey()).next.release == update
    script = next_boot._INSPECT_NEWEST.replace("/boot", str(tmp_path))
    listed = subprocess.run(["sh", "-c", script, "sh", first], capture_output=True, text=True)
    assert listed.stdout == f"release {update}\n"


def test_without_grub_the_newest_boots_and_without_an_image_none_is_known():
    assert KERNEL_FACTS.of(upgraded().survey()).next.release == NEXT
    assert KERNEL_FACTS.of(upgraded().without("/boot/*").survey()).next is None


@pytest.mark.parametrize("vendor", [False, True])
def test_a_sound_upgrade_needs_nothing(vendor):
    host = inspected(upgraded(vendor=vendor))
    assert (codes_of(host), repairs_of(host)) == ([], [])


def test_a_lost_module_is_found_before_the_reboot():
    host = upgraded().without(f"/lib/modules/{NEXT}/*/mlx5_ib.ko")
    [finding] = findings_of(host)
    assert (finding.code, finding.subject) == ("modules-missing-for-kernel", f"kernel {NEXT}")
    assert finding.seen == f"at the next boot: kernel {NEXT} has no mlx5_ib"
    assert repairs_of(host) == [f"install the package with mlx5_ib for kernel {NEXT}"]


def test_a_loaded_module_whose_file_is_gone_would_not_survive_a_reboot():
    host = install_kernel(healthy(), KERNEL).without("*/mlx5_ib.ko")
    assert codes_of(host) == ["modules-missing-for-kernel"]


def test_a_stale_index_needs_only_depmod():
    assert repairs_of(upgraded().text(f"/lib/modules/{NEXT}/modules.dep", "")) == [f"run depmod for kernel {NEXT}"]


def test_a_vendor_stack_that_was_not_built_for_the_next_kernel():
    host = upgraded(vendor=True, next_vendor=False)
    assert codes_of(host) == ["modules-missing-for-kernel"]
    assert repairs_of(host) == [f"build the added modules for kernel {NEXT} with DKMS"]


def test_an_initramfs_from_before_the_vendor_stack():
    host = inspected(upgraded(vendor=True), f"lib/modules/{NEXT}/kernel/{FILES['mlx5_core']}/mlx5_core.ko")
    assert codes_of(host) == ["module-stack-mixed"]
    assert repairs_of(host) == [f"rebuild the initramfs of kernel {NEXT}"]


@pytest.mark.parametrize(
    ("listed", "codes"),
    [
        ([f"{NEXT}/updates/dkms/mlx5_core.ko -> ../../../{KERNEL}/extra/mlx5_core.ko"], []),
        ([f"{NEXT}/updates/dkms/mlx5_core.ko -> /lib/modules/{KERNEL}/extra/mlx5_core.ko"], []),
        ([f"{NEXT}/updates/dkms/mlx5_core.ko", f"{NEXT}/kernel/mlx5_core.ko"], []),
        ([f"{NEXT}/weak-updates/mlx5_core.ko -> ../../{KERNEL}/extra/mlx5_core.ko"], ["module-stack-mixed"]),
    ],
)
def test_an_added_module_in_the_initramfs_counts_by_its_own_path(listed, codes):
    assert codes_of(inspected(upgraded(vendor=True), *(f"lib/modules/{line}" for line in listed))) == codes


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
