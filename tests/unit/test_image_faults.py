"""Copies of a sound root, each changed in one way, checked both as a directory and as a tar."""

import pytest

from support import roots
from support.roots import DEBIAN_KERNEL, DEBIAN_LIBRARIES, EL_KERNEL, MLX5_STACK, codes, findings

OLD_EL = "5.14.0-427.el9.x86_64"
WANTS = "etc/systemd/system/multi-user.target.wants"
GUID = "0x0002c90300000011"
MISSING = "modules-missing-for-kernel"
NOT_LOADED = "rdma-driver-not-loaded"


def zstd_modules(path):
    return roots.debian(path, ".ko.zst")


def weak_updates(path):
    root = roots.el(path)
    root.add_kernel(EL_KERNEL, ".ko.xz", MLX5_STACK, "weak-updates/mlnx", built_for=OLD_EL)
    root.write("usr/bin/ofed_info")
    return root


def old_kernel(path):
    """Its drivers do not depend on ib_uverbs."""
    root = roots.el(path)
    index = path / f"usr/lib/modules/{EL_KERNEL}/modules.dep"
    index.write_text(index.read_text().replace(" kernel/drivers/infiniband/core/ib_uverbs.ko.xz", ""))
    return root


def group_limit(limit):
    lines = f"@rdma soft memlock {limit}\n@rdma hard memlock {limit}\n"
    return both(remove("etc/systemd/system.conf.d"), write("etc/security/limits.d/99-linkup.conf", lines))


def with_rdma_core(path):
    root = roots.debian(path)
    root.remove("etc/modules-load.d/linkup.conf")
    root.write("usr/lib/systemd/system/rdma-load-modules@.service")
    root.write("etc/rdma/modules/rdma.conf", "# ib_iser\nib_uverbs\nrdma_ucm\n")
    root.write("etc/rdma/modules/infiniband.conf", "ib_umad\n")
    return root


def unmerged_usr(path):
    """Its /lib is a directory of its own, and systemd's units are not in it."""
    root = with_rdma_core(path)
    root.remove("lib")
    root.link("lib/modules", "../usr/lib/modules")
    return root


def remove(pattern):
    return lambda root: root.remove(pattern)


def write(name, text=""):
    return lambda root: root.write(name, text)


def link(name, target):
    return lambda root: root.link(name, target)


def both(first, second):
    return lambda root: (first(root), second(root))


def kernel(*arguments, **options):
    return lambda root: root.add_kernel(*arguments, **options)


def provider_of(version):
    return both(remove("**/libmlx5-rdmav34.so"), write(f"usr/lib64/libibverbs/libmlx5-rdmav{version}.so"))


def network(name, address):
    return write("etc/systemd/network/50.network", f"[Match]\r\nName={name}\r\n[Network]\r\n{address}\r\n")


def keyfile(kind):
    text = f"[connection]\ntype={kind}\n[ipv4]\naddress1=10.1.0.5/16\n"
    return write("etc/NetworkManager/system-connections/a.nmconnection", text)


def netplan(name):
    return write("etc/netplan/50.yaml", f"network:\n  ethernets:\n    {name}:\n      addresses: [10.1.0.5/16]\n")


def interfaces(fixed, other):
    return write("etc/network/interfaces", f"iface {other} inet dhcp\niface {fixed} inet static\n address 10.1.0.5\n")


enable_opensm = link(f"{WANTS}/opensm.service", "/lib/systemd/system/opensm.service")
block = write("usr/lib/modprobe.d/site.conf", "blacklist mlx5-ib\n")
debian, el = roots.debian, roots.el

# The root, the change, the only finding, and words of what was seen.
BROKEN = {
    "driver": (debian, remove("usr/**/mlx5_ib.ko"), MISSING, "has no mlx5_ib"),
    "dependency": (debian, remove("usr/**/mlxfw.ko"), MISSING, "has no mlxfw"),
    "no depmod": (debian, remove("usr/**/modules.dep"), MISSING, "modules.dep does not lead there"),
    "second kernel": (debian, write("boot/vmlinuz-6.12.9-amd64"), MISSING, "6.12.9-amd64"),
    "no kernel": (debian, both(remove("boot"), remove("usr/lib/modules")), MISSING, "no kernel"),
    "zstd module": (zstd_modules, remove("usr/**/ib_uverbs.ko.zst"), MISSING, "has no ib_uverbs"),
    "xz module": (el, remove("usr/**/mlx5_core.ko.xz"), MISSING, "has no mlx5_core"),
    "dangling weak-updates": (weak_updates, remove(f"usr/lib/modules/{OLD_EL}"), MISSING, "does not lead there"),
    "no vendor build": (weak_updates, kernel("5.14.0-570.el9.x86_64"), MISSING, "vendor's modules"),
    "half a vendor": (el, kernel(EL_KERNEL, added=["mlx5_core"], added_to="extra"), "module-stack-mixed", "mlx5_core"),
    "vendor libraries": (el, write("usr/bin/ofed_info"), "warning module-stack-mixed", "no kernel has its modules"),
    "blacklist": (debian, block, NOT_LOADED, "site.conf blocks mlx5_ib"),
    "install false": (el, write("etc/modprobe.d/a.conf", "install ib_core /bin/false\n"), NOT_LOADED, "ib_core"),
    "command line": (el, write("etc/default/grub", 'X="module_blacklist=mlx5_core"'), NOT_LOADED, "grub blocks"),
    "not at boot": (debian, remove("etc/modules-load.d"), f"warning {NOT_LOADED}", "loads rdma_ucm, ib_umad"),
    "old kernel, not at boot": (old_kernel, remove("etc/modules-load.d"), NOT_LOADED, "nothing loads ib_uverbs"),
    "masked loader": (
        with_rdma_core,
        link("etc/systemd/system/rdma-load-modules@.service", "/dev/null"),
        f"warning {NOT_LOADED}",
        "nothing loads",
    ),
    "no IPoIB": (debian, remove("usr/**/ib_ipoib.ko"), "warning ipoib-missing", "has no ib_ipoib"),
    "provider's library": (debian, remove("usr/**/libmlx5.so.*"), "provider-missing", "library for the mlx5"),
    "provider in lib64": (el, remove("usr/lib64/libibverbs/libmlx5*"), "provider-missing", "library for the mlx5"),
    "provider's file": (el, remove("etc/libibverbs.d/mlx5.driver"), "provider-missing", "mlx5.driver"),
    "old provider": (el, provider_of(25), "userspace-mismatch", "version 34, and mlx5 is of 25"),
    "libibverbs": (el, remove("usr/lib64/libibverbs.so.1.*"), "libibverbs-missing", "no libibverbs.so.1"),
    "libnl": (debian, remove(f"{DEBIAN_LIBRARIES}/libnl*"), "libibverbs-missing", "no libnl-3.so.200"),
    "logins": (el, write("etc/security/limits.d/zz.conf", "* hard memlock 64\n"), "memlock-low", "logins may lock 64"),
    "only a group": (el, group_limit("unlimited"), "warning memlock-low", "logins may lock 8192"),
    "not even a group": (el, group_limit("64"), "memlock-low", "logins may lock 8192"),
    "services": (debian, remove("etc/systemd/system.conf.d"), "warning memlock-low", "services may lock 8192"),
    "later drop-in": (
        debian,
        write("usr/lib/systemd/system.conf.d/zz.conf", "DefaultLimitMEMLOCK=64K:infinity\n"),
        "warning memlock-low",
        "services may lock 64 KiB",
    ),
    "opensm.conf": (el, write("etc/rdma/opensm.conf", f"guid {GUID}\n"), "cloned-opensm-guid", GUID),
    "PORTS": (debian, write("etc/default/opensm", f'PORTS="{GUID}"\n'), "cloned-opensm-guid", GUID),
    "unit": (debian, link(f"{WANTS}/opensm@{GUID}.service", "opensm@.service"), "cloned-opensm-guid", "one port"),
    "cache": (debian, write("var/cache/opensm/guid2lid", GUID), "cloned-opensm-cache", "guid2lid"),
    "opensm enabled": (debian, enable_opensm, "cloned-opensm-enabled", "would start a subnet manager"),
    "init script": (el, link("etc/rc.d/rc3.d/S15opensmd", "../init.d/opensmd"), "cloned-opensm-enabled", "start"),
    "networkd": (debian, network("ibp65s0", "Address=10.1.0.5/16"), "cloned-ipoib-address", "10.1.0.5"),
    "keyfile": (el, keyfile("infiniband"), "cloned-ipoib-address", "10.1.0.5"),
    "ifcfg": (el, write("etc/sysconfig/network-scripts/ifcfg-ib0", "IPADDR=10.1.0.5\n"), "cloned-ipoib-address", "0.5"),
    "netplan": (debian, netplan("ib0"), "cloned-ipoib-address", "10.1.0.5"),
    "ifupdown": (debian, interfaces("ib0", "eth0"), "cloned-ipoib-address", "10.1.0.5"),
    "journal": (debian, write("var/lib/linkup/firmware/0000:41:00.0.json"), "cloned-linkup-state", "41:00.0"),
}

SOUND = {
    **{build.__name__: (build, write("etc/motd")) for build in (debian, el, zstd_modules, weak_updates)},
    "rdma-core's loader": (with_rdma_core, write("etc/motd")),
    "no /lib/systemd": (unmerged_usr, write("etc/motd")),
    "rdma-core 13": (el, both(write("usr/lib64/libibverbs.so.1.14.44.0", "IBVERBS_PRIVATE_13"), provider_of(2))),
    "another card's driver": (debian, remove("usr/**/mlx4_ib.ko")),
    "another card's provider": (el, remove("etc/libibverbs.d/mlx4.driver")),
    "a removed kernel's leftovers": (debian, write("usr/lib/modules/5.10.0-9-amd64/modules.dep")),
    "a whole added driver": (el, kernel(EL_KERNEL, added=["mlx5_core", "mlx5_ib"], added_to="extra")),
    "a blacklist that is masked": (debian, both(block, link("etc/modprobe.d/site.conf", "/dev/null"))),
    "a blacklist in a comment": (debian, write("etc/modprobe.d/a.conf", "#blacklist mlx5_ib\nblacklist nouveau\n")),
    "an earlier limit": (debian, write("etc/security/limits.d/10-site.conf", "* - memlock 64\n")),
    "no GUID": (el, write("etc/rdma/opensm.conf", f"# guid {GUID}\nguid 0x0000000000000000\n")),
    "all ports": (debian, write("etc/default/opensm", "PORTS=ALL\n")),
    "no ports": (debian, both(enable_opensm, write("etc/default/opensm", 'PORTS="NONE"\n'))),
    "an empty cache": (debian, lambda root: (root.path / "var/cache/opensm").mkdir(parents=True)),
    "opensm masked": (debian, both(enable_opensm, link("etc/systemd/system/opensm.service", "/dev/null"))),
    "IPoIB by DHCP": (debian, network("ib0", "DHCP=yes")),
    "iSCSI": (debian, network("ibft0", "Address=10.1.0.5/16")),
    "Ethernet keyfile": (el, keyfile("ethernet")),
    "Ethernet netplan": (debian, netplan("eth0")),
    "broken netplan": (debian, write("etc/netplan/50.yaml", "network: [")),
    "netplan with a wrong date": (debian, write("etc/netplan/50.yaml", "made: 2024-13-45")),
    "a compressed vmlinux": (debian, write(f"boot/vmlinux-{DEBIAN_KERNEL}.xz")),
    "a kernel's backup": (debian, write(f"boot/vmlinuz-{DEBIAN_KERNEL}.bak")),
    "Ethernet ifupdown": (debian, interfaces("eth0", "ib0")),
    "an empty journal": (debian, lambda root: (root.path / "var/lib/linkup/firmware").mkdir(parents=True)),
}


def copies(tmp_path, build, change):
    root = build(tmp_path / "root")
    change(root)
    return root.path, roots.tar(root.path, tmp_path / "root.tar.gz", "gzip -1")


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_copy_has_its_code_and_no_other(name, tmp_path):
    build, change, code, words = BROKEN[name]
    directory, archive = copies(tmp_path, build, change)
    assert codes(directory) == [code]
    assert words in findings(directory)[0].seen
    assert findings(archive) == findings(directory)


@pytest.mark.parametrize("name", SOUND)
def test_a_near_case_has_no_finding(name, tmp_path):
    assert [codes(copy) for copy in copies(tmp_path, *SOUND[name])] == [[], []]


def test_the_vendors_stack_lacks_old_cards(tmp_path):
    assert codes(weak_updates(tmp_path).path, families=["mlx4", "mlx5"]) == ["stack-unsupported"]
    assert codes(el(tmp_path / "inbox").path, families=["mlx4", "mlx5"]) == []


def test_a_subnet_managers_image_may_start_opensm(tmp_path):
    enable_opensm(debian(tmp_path))
    assert codes(tmp_path, subnet_manager=True) == []


def test_a_container_is_checked_on_its_userspace_alone(tmp_path):
    root = debian(tmp_path)
    for pattern in ("boot", f"usr/lib/modules/{DEBIAN_KERNEL}", "etc/security"):
        root.remove(pattern)
    assert codes(tmp_path, container=True) == []
    root.remove("etc/libibverbs.d")
    assert codes(tmp_path, container=True) == ["provider-missing"]
