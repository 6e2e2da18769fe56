"""The drivers module under the real dnf, zypper and rpm."""

import pytest

from lab import rpms
from lab.rack import HostSpec

each_distribution = pytest.mark.parametrize("distribution", ["rocky", "opensuse"])


def bare_host(make_rack, folder, distribution, **options):
    rack = make_rack([HostSpec("node01", installed=False, os=distribution)])
    rpms.use_real_managers(rack["node01"], distribution, rpms.build_repository(folder, distribution, **options))
    return rack, rack["node01"]


@each_distribution
def test_the_stack_is_installed_once(make_rack, tmp_path, distribution):
    rack, host = bare_host(make_rack, tmp_path, distribution)
    if distribution == "opensuse":
        # zypper then installs everything, and exits with 106.
        rpms.add_repository(host, distribution, "gone", tmp_path / "gone")
    assert rack.module(host, "drivers")["findings"] == []
    assert {"rdma-core", "libibverbs", "mstflint"} <= set(host.run("rpm -qa --qf '%{NAME} '").stdout.split())
    assert host.exists("/etc/libibverbs.d/mlx5.driver")
    assert not rack.module(host, "drivers")["changed"]


@each_distribution
def test_a_package_that_the_repository_lacks_is_named(make_rack, tmp_path, distribution):
    rack, host = bare_host(make_rack, tmp_path, distribution, without=["infiniband-diags"])
    [finding] = rack.module(host, "drivers")["findings"]
    assert (finding["code"], "infiniband-diags" in finding["seen"]) == ("package-install-failed", True)
