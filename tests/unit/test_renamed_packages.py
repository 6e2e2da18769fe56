"""Debian 13 and Ubuntu 24.04 have librdmacm1t64 in place of librdmacm1."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.facts import DRIVER_FACTS
from support.hosts import healthy


@pytest.mark.parametrize(("state", "found"), [("installed", ["librdmacm1"]), ("config-files", [])])
def test_the_renamed_library_counts_under_its_old_name(state, found):
    host = healthy("ubuntu").installed([]).output("dpkg-renamed", f"librdmacm1t64 {state}\n")
    assert DRIVER_FACTS.of(host.survey()).packages == found
