"""The vendor's modules come through DKMS, or on EL and SUSE also as kmod RPMs."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.kernel.missing import modules_missing
from support.hosts import HostBuilder


@pytest.mark.parametrize(("distribution", "has_rpms"), [("rocky", True), ("leap", True), ("ubuntu", False)])
def test_the_fix_for_missing_modules_names_each_way_to_get_them(distribution, has_rpms):
    system = HostBuilder(distribution).card().entry("/usr/bin/ofed_info").survey().system
    fix = modules_missing(system, ["mlx5_ib"]).fix
    assert ("dkms autoinstall" in fix, "kmod RPMs" in fix) == (True, has_rpms)
