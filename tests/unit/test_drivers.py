import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.devices import memlock
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.compare import compare
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.facts import BOOT_MODULES_FILE, DRIVER_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from support.hosts import ALL_MODULES, KERNEL, HostBuilder, healthy
from support.racks import make_rack


def shortfall(builder):
    survey = builder.survey()
    return compare(survey.system, survey.cards, DRIVER_FACTS.of(survey))


def refusal(builder):
    with pytest.raises(Refusal) as raised:
        shortfall(builder)
    return raised.value.finding


@pytest.mark.parametrize(
    ("distribution", "providers"),
    [
        ("debian", "ibverbs-providers"),
        ("ubuntu", "ibverbs-providers"),
        ("centos7", "libibverbs"),
        ("rocky", "libibverbs"),
        ("leap", "libibverbs"),
    ],
)
def test_a_bare_host_gets_the_providers_and_a_finished_one_nothing(distribution, providers):
    assert {providers, "rdma-core", "mstflint"} <= set(shortfall(HostBuilder(distribution).card()).packages)
    assert shortfall(healthy(distribution)).changes() == []


@pytest.mark.parametrize(
    ("pci_id", "driver", "has_flash"),
    [
        ("15b3:1021", "mlx5_ib", True),
        ("15b3:101e", "mlx5_ib", False),
        ("15b3:1003", "mlx4_ib", True),
        ("15b3:6282", "ib_mthca", True),
        ("1077:7322", "ib_qib", False),
        ("8086:24f0", "hfi1", False),
    ],
)
def test_the_pci_id_chooses_the_driver(pci_id, driver, has_flash):
    lacking = shortfall(HostBuilder().card(pci_id=pci_id))
    assert {"mlx5_ib", "mlx4_ib", "ib_mthca", "ib_qib", "hfi1"} & set(lacking.modules) == {driver}
    assert ("mstflint" in lacking.packages) == has_flash


def test_a_mellanox_bridge_is_no_card():
    assert HostBuilder().card(pci_id="15b3:1976").survey().cards == []


def test_no_package_is_mixed_into_a_vendor_stack():
    assert shortfall(HostBuilder().card().entry("/usr/bin/ofed_info")).packages == []


def test_mft_stands_in_for_mstflint():
    assert "mstflint" not in shortfall(HostBuilder().card().entry("/usr/bin/flint")).packages


def test_an_unknown_system_is_refused_at_planning():
    plan = make_plan(make_rack({"node01": HostBuilder("arch").card()}))
    assert [finding.code for finding in plan.findings["node01"]] == ["os-unsupported"]
    assert not plan.has_work("drivers", "node01")


def test_ubuntu_gets_the_extra_modules_of_its_kernel():
    assert f"linux-modules-extra-{KERNEL}" in shortfall(HostBuilder("ubuntu").card().available(["mlx5_core"])).packages


def test_a_kernel_that_no_package_completes_is_refused():
    finding = refusal(HostBuilder().card().available(set(ALL_MODULES) - {"mlx5_ib"}))
    assert (finding.code, finding.seen) == ("modules-missing-for-kernel", f"kernel {KERNEL} has no mlx5_ib")


def test_a_kernel_without_ipoib_still_gets_rdma():
    assert "ib_ipoib" not in shortfall(HostBuilder().card().available(set(ALL_MODULES) - {"ib_ipoib"})).modules


@pytest.mark.parametrize("line", ["blacklist mlx5_ib", " blacklist\tmlx5-ib\r", "install mlx5_ib /bin/false"])
def test_a_blocked_module_is_refused_by_naming_the_file(line):
    finding = refusal(HostBuilder().card().text("/etc/modprobe.d/site.conf", line + "\n"))
    assert finding.seen == "/etc/modprobe.d/site.conf blocks mlx5_ib"


@pytest.mark.parametrize("line", ["# blacklist mlx5_ib", "install mlx5_ib /sbin/modprobe --ignore-install mlx5_ib"])
def test_a_comment_or_a_hook_blocks_nothing(line):
    assert "mlx5_ib" in shortfall(HostBuilder().card().text("/etc/modprobe.d/site.conf", line + "\n")).modules


@pytest.mark.parametrize(
    ("later_file", "limit"),
    [
        ("* soft memlock 64\n", 65536),
        ("*\thard\tMEMLOCK\t8192 # capped\r\n", 8388608),
        ("#* - memlock 64\nalice - memlock 64\n* - nofile 64\n", memlock.UNLIMITED),
    ],
)
def test_the_last_limits_file_has_the_last_word(later_file, limit):
    assert DRIVER_FACTS.of(healthy().text("/etc/security/limits.d/zz.conf", later_file).survey()).memlock.login == limit


def set_up_by_its_site():
    return (
        healthy()
        .without("*linkup.conf")
        .text("/etc/security/limits.conf", "* soft memlock unlimited\n* hard memlock unlimited\n")
        .text("/etc/systemd/system.conf", "[Manager]\nDefaultLimitMEMLOCK=infinity\n")
        .text("/usr/lib/modules-load.d/site.conf", "mlx5-ib\n")
        .text("/etc/rdma/modules/rdma.conf", "ib_uverbs\nrdma_ucm\n")
        .text("/etc/rdma/modules/infiniband.conf", "ib_ipoib\nib_umad\n")
        .entry("/lib/systemd/system/rdma-load-modules@.service")
    )


def test_a_host_that_its_site_has_set_up_needs_nothing():
    assert shortfall(set_up_by_its_site()).changes() == []


@pytest.mark.parametrize(
    ("path", "text", "written"),
    [
        ("/etc/security/limits.conf", "* soft memlock unlimited\n", memlock.LOGIN_FILE),
        ("/etc/security/limits.d/a.conf", "* soft memlock 64\n", memlock.LOGIN_FILE),
        ("/etc/systemd/system.conf", "#DefaultLimitMEMLOCK=infinity\n", memlock.SERVICE_FILE),
        ("/etc/systemd/system.conf.d/a.conf", "DefaultLimitMEMLOCK=64K:infinity\n", memlock.SERVICE_FILE),
        ("/etc/modules-load.d/site.conf", "", BOOT_MODULES_FILE),
        ("/etc/rdma/modules/infiniband.conf", "# ib_ipoib\nib_umad\n", BOOT_MODULES_FILE),
        ("/etc/systemd/system/rdma-load-modules@rdma.service", "", BOOT_MODULES_FILE),
        ("/sys/class/infiniband/mlx5_0/ports/1/link_layer", "Ethernet\n", BOOT_MODULES_FILE),
        (memlock.LOGIN_FILE, "# edited\n", memlock.LOGIN_FILE),
    ],
)
def test_what_the_site_does_not_give_after_a_reboot_is_written(path, text, written):
    assert [change.path for change in shortfall(set_up_by_its_site().text(path, text)).files] == [written]


def test_the_providers_of_an_old_vendor_stack_are_found():
    host = healthy().without("/usr/lib64/libibverbs/*").entry("/usr/lib64/libmlx5-rdmav2.so")
    assert DRIVER_FACTS.of(host.survey()).verbs.providers == ["mlx5"]
