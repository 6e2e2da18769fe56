"""The driver_stack module under real apt, dnf, zypper and DKMS, with stub packages. It runs in a chroot, for speed."""

import os

import pytest

from lab import doca
from lab.doca import DOES_NOT_BUILD, FAILS_TO_INSTALL, GOOD, NEWER, StackHost

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="mmdebstrap and chroot need root")
each_flavour = pytest.mark.parametrize("flavour", doca.FLAVOURS)


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def refusal(result):
    assert result.get("failed"), result
    [finding] = result["findings"]
    return finding["code"], finding["seen"]


def changed_to(host, version, **options):
    assert succeeded(host.module(version, **options))["changed"]
    assert not succeeded(host.module(version, **options))["changed"]
    host.boot(host.next)
    assert not host.exists(doca.UPDATER_CALLS)
    return host.packages()


@each_flavour
def test_inbox_to_doca_then_an_upgrade_and_back(tmp_path, flavour):
    host = StackHost(tmp_path, flavour)
    host.run(doca.PEER_MEMORY)
    inbox, library = host.packages(), host.flavour.libraries[0]
    assert host.module(GOOD, check=True)["changed"]
    assert not host.exists("/var/lib/linkup*")

    # A prepared host is still on its old stack, also after a routine upgrade.
    assert succeeded(host.module(GOOD, "prepared"))["changed"]
    assert not host.module(GOOD, "prepared")["changed"]
    host.upgrade()
    assert (host.packages(), host.driver(), host.exists("/usr/src/ofa_kernel")) == (inbox, "", False)

    first = changed_to(host, GOOD)
    assert (first["doca-ofed"], first[library], host.driver()) == ("3.2.1-044000", "25.321-1", "25.321")
    assert host.driver("nvidia-peermem", "depends") == "ib_core"
    assert host.run("grep UPDATER /etc/infiniband/openib.conf") == "RUN_FW_UPDATER_ONBOOT=no\n"
    assert host.next in host.run("cat /var/log/initramfs-calls")
    assert not host.exists("/etc/systemd/system/*.wants/opensm*")

    # This version's doca-ofed depends on the updater, so its members are installed without it.
    second = changed_to(host, NEWER)
    assert (second[library], second["mft"], host.driver()) == ("25.330-1", "25.330-1", "25.330")
    assert not {"doca-ofed", "mlnx-fw-updater", "mlnx-tools-321"} & set(second)
    host.upgrade()
    assert host.packages() == second

    assert changed_to(host, None) == inbox
    assert "/kernel/" in host.driver(field="filename")
    assert host.driver("nvidia-peermem", "depends") == ""
    assert not host.exists(f"/etc/infiniband/openib.conf {host.flavour.repositories}/*doca* /etc/apt/preferences.d/*")


@each_flavour
def test_a_change_that_cannot_work_leaves_the_old_stack(tmp_path, flavour):
    host = StackHost(tmp_path, flavour)
    inbox = host.packages()
    assert refusal(host.module("9.9.9"))[0] == "driver-version-unavailable"
    assert refusal(host.module(GOOD, key_file=["/srv/other.asc"]))[0] == "driver-repository-failed"
    code, seen = refusal(host.module(DOES_NOT_BUILD))
    assert (code, "not for this kernel" in seen) == ("driver-build-failed", True)
    assert (host.packages(), host.exists("/var/lib/dkms/mlnx* /var/log/initramfs-calls")) == (inbox, False)

    assert refusal(host.module(FAILS_TO_INSTALL))[0] == "driver-change-failed"
    assert (host.packages(), "/kernel/" in host.driver(field="filename")) == (inbox, True)
    assert not host.module(None)["changed"]

    host.install("site-pinned")
    code, seen = refusal(host.module(GOOD))
    assert (code, "site-pinned" in seen) == ("driver-packages-conflict", True)


@each_flavour
def test_a_subnet_manager_keeps_its_partitions_with_an_offline_package(tmp_path, flavour):
    host = StackHost(tmp_path, flavour)
    host.install("opensm")
    host.run(SET_UP_OPENSM)
    before = host.run(OPENSM_FILES)
    [package] = host.run(f"ls /srv/offline/{flavour}/*").split()
    changed_to(host, GOOD, package=[package], repository=f"file:///var/lib/linkup-driver/doca-{GOOD}/repo")
    assert (
        host.run("cat /usr/sbin/opensm; basename -a /etc/systemd/system/*.wants/opensm*") == "vendoropensmd.service\n"
    )
    assert host.run("cat /etc/opensm/partitions.conf").endswith("jobs=0x10 : ALL=full ;\n")
    second = host.run("stat -c %a /etc/opensm/opensm.conf.1; cat /etc/opensm/opensm.conf.1").splitlines()
    wanted = {"600", "sm_key 7", "guid 0x0000000000000002", "subnet_prefix 0xfe80000000000001"}
    assert wanted | {"partition_config_file /etc/opensm/partitions.conf"} <= set(second)
    assert not host.exists("/etc/init.d/opensm /etc/rdma/opensm.conf*")

    # An upgrade that fails goes back to the offline repository.
    packages = host.packages()
    assert refusal(host.module(FAILS_TO_INSTALL))[0] == "driver-change-failed"
    assert (host.packages(), host.driver()) == (packages, "25.321")

    changed_to(host, None)
    assert host.run(OPENSM_FILES) == before


SET_UP_OPENSM = """python3 -B - <<'END'
from plugins.module_utils.base.files import MANAGED, replace_file
from plugins.module_utils.base.secret import Secret
from plugins.module_utils.subjects.opensm import host, wanted
layout = host.read_host().layout
prefixes = {"0x0000000000000001": 0xFE80000000000000, "0x0000000000000002": 0xFE80000000000001}
state = wanted.Wanted(MANAGED + "\\nsm_priority 9\\n", Secret("sm_key 7\\n"), "", True)
files = {layout.partitions: MANAGED + "\\njobs=0x10 : ALL=full ;\\n", **wanted.unit_files(layout, list(prefixes))}
files.update({**wanted.option_files(layout, state, prefixes), **wanted.prefix_drop_ins(layout, prefixes)})
for path, text in files.items():
    replace_file(path, text)
END"""
OPENSM_FILES = """ls /etc/systemd/system/*.wants/opensm*
grep -rl 'Written by Linkup' /etc | sort | xargs grep -H . | sort"""


def test_both_kernels_get_the_modules_and_a_prebuilt_module_is_refused(tmp_path):
    host = StackHost(tmp_path, "debian")
    old = doca.OTHER_KERNEL
    host.run(f"cp -a /lib/modules/{host.next} /lib/modules/{old}; touch /boot/vmlinuz-{old}; depmod {old}")
    host.boot(old)
    lustre = f"/lib/modules/{old}/extra/ko2iblnd.ko"
    host.run(f'install -D "$(modinfo -k {old} -n ib_umad)" {lustre}; depmod {old}')
    code, seen = refusal(host.module(GOOD))
    assert (code, lustre in seen) == ("driver-dependent-module", True)

    host.run(f"rm {lustre}; depmod {old}; mkdir -p /sys/module/module/parameters")
    host.run("echo Y > /sys/module/module/parameters/sig_enforce")
    assert refusal(host.module(GOOD))[0] == "module-signature-rejected"

    host.run("rm /sys/module/module/parameters/sig_enforce")
    succeeded(host.module(GOOD))
    assert (host.driver(kernel=old), host.driver()) == ("25.321", "25.321")


def test_a_stack_from_before_linkup_is_pinned_and_an_interrupted_change_is_finished(tmp_path):
    host = StackHost(tmp_path, "debian")
    [repository] = host.run(f"echo /srv/mirror/{GOOD}/debian12/*").split()
    host.run(f"echo 'deb [trusted=yes] file:{repository} ./' > /etc/apt/sources.list.d/doca.list")
    host.run("printf 'Package: /./\\nPin: version 25.*\\nPin-Priority: 1001\\n' > /etc/apt/preferences")
    host.install("--allow-downgrades", "doca-ofed")
    host.run(f"rm /etc/apt/preferences {doca.UPDATER_CALLS}; systemctl disable opensmd")
    packages = host.packages()
    assert changed_to(host, GOOD) == packages
    assert host.run("ls /etc/apt/sources.list.d").split() == ["doca.list.disabled", "linkup-doca.list"]
    assert host.run("grep UPDATER /etc/infiniband/openib.conf") == "RUN_FW_UPDATER_ONBOOT=no\n"

    # The module dies at its last command, with the new packages in place.
    host.run("printf '#!/bin/sh\\nrm $0; kill -9 $PPID\\n' > /usr/sbin/update-initramfs")
    with pytest.raises(ValueError, match="Expecting value"):
        host.module(NEWER)
    host.run("cp /usr/bin/dracut /usr/sbin/update-initramfs")
    assert "mlnx-fw-updater" not in changed_to(host, NEWER)
    assert host.driver() == "25.330"


def test_an_image_gets_the_modules_for_its_own_kernel(tmp_path):
    host = StackHost(tmp_path, "debian")
    host.boot("9.9.9-build-machine")
    changed_to(host, GOOD, cards=["ConnectX-6"])
    assert host.driver() == "25.321"
    assert not host.exists("/var/lib/linkup /etc/systemd/system/*.wants/opensm*")
