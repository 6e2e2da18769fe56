"""Faults that show only across hosts, or across two looks at one."""

from dataclasses import replace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import WRITE, Change
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.drivers.api import DRIVERS
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from support.hosts import HostBuilder, healthy
from support.pasted import Pasted
from support.racks import make_rack, rack_findings

GUID = 0x0002C90300000001
SLOW = "100 Gb/sec (2X HDR)"


def node(number, distribution="debian", width=16, library="1.14.44.0", **port):
    card = HostBuilder(distribution).card(driver="mlx5_core", current_link_width=width, current_link_speed="16 GT/s")
    return card.port(guid=GUID + 16 * number, **port).stack().entry(f"/usr/lib64/libibverbs.so.{library}")


def beside_two(odd, variables=None, **options):
    """What is found on any of three hosts, of which the second is the odd one."""
    found = rack_findings({"node1": node(1), "odd": odd, "node3": node(3)}, variables, **options)
    return [(name, finding) for name, findings in found.items() for finding in findings]


def with_kernel(host, release):
    for path in [path for path in host.texts if path.startswith("/lib/modules/")]:
        host.text(f"/lib/modules/{release}/modules.dep", host.texts.pop(path))
    return host.text("/proc/sys/kernel/osrelease", release)


@pytest.mark.parametrize(
    ("odd", "subject", "seen", "norm"),
    [
        (node(2, firmware="20.31.1014"), "0000:41:00.0", "firmware 20.31.1014", "20.39.1002"),
        (node(2, firmware="20.43.1014"), "0000:41:00.0", "firmware 20.43.1014", "20.39.1002"),
        (node(2, width=8), "0000:41:00.0", "PCIe 16 GT/s x8", "16 GT/s x16"),
        (node(2, rate=SLOW), "mlx5_0/1", "rate 100 Gb/s", "200 Gb/s"),
        (node(2, pkeys=(0xFFFF, 0x8010)), "mlx5_0/1", "P_Keys 0xffff 0x8010", "0xffff"),
        (with_kernel(node(2), "6.1.0-7-amd64"), "host", "kernel 6.1.0-7-amd64", "6.1.0-9-amd64"),
        (node(2, library="1.14.39.0"), "host", "libibverbs.so.1.14.39.0", "libibverbs.so.1.14.44.0"),
        (node(2).installed(["rdma-core"]), "host", "packages rdma-core", "librdmacm1, rdma-core"),
    ],
)
def test_the_odd_one_out_is_named_with_the_norm(odd, subject, seen, norm):
    [(name, finding)] = beside_two(odd)
    assert (name, finding.code, finding.subject, finding.severity) == ("odd", "drift", subject, "warning")
    assert finding.seen.endswith(seen)
    assert finding.wanted.endswith(f"{norm}, as on node1 and 1 more")


@pytest.mark.parametrize(
    "other",
    [
        node(2),
        node(2, psid="DEL0000000010", firmware="20.31.1014", rate=SLOW, width=8),
        with_kernel(node(2, "rocky", library="1.14.48.0"), "5.14.0-427.el9.x86_64"),
        node(2, firmware="", rate="", width=""),
        node(2, lid=1, pkeys=(0xFFFF, 0x8010)),
        Pasted("mlx5_core 0000:41:00.0: firmware version: 20.31.1014"),
    ],
    ids=["the same", "another board", "another distribution", "unread", "the manager's port", "unknown"],
)
def test_what_is_not_alike_or_not_known_is_not_compared(other):
    assert beside_two(other) == []


def test_hosts_that_were_refused_their_packages_neither_drift_nor_set_the_norm():
    refused = HostBuilder().card().text("/etc/modprobe.d/site.conf", "blacklist mlx5_ib\n")
    found = rack_findings({"a": refused, "b": refused, "c": node(3)})
    codes = [[finding.code for finding in findings] for findings in found.values()]
    assert codes == [["rdma-driver-not-loaded"], ["rdma-driver-not-loaded"], []]


def test_of_two_hosts_the_lesser_is_the_odd_one():
    found = rack_findings({"old": node(1, firmware="20.9.1", width=8), "new": node(2, firmware="20.10.1")})
    assert found["new"] == []
    assert [finding.seen.count(";") for finding in found["old"]] == [1]


def test_the_stale_rate_of_a_port_that_is_down_is_no_drift():
    assert [finding.code for _, finding in beside_two(node(2, state="DOWN", rate=SLOW))] == ["link-polling"]


def test_what_the_inventory_states_is_judged_by_that_alone():
    assert beside_two(node(2, rate=SLOW), {"rdma_ports": {"min_rate": 100}}) == []
    assert beside_two(node(2, pkeys=(0xFFFF, 0x8010)), groups={"tenant": ["odd"]}) == []


def test_each_host_may_have_a_fast_fabric_and_a_slow_one():
    def two_cards(number):
        return node(number).card("0000:81:00.0").port("mlx5_1", guid=GUID + 16 * number + 8, rate=SLOW).stack()

    assert rack_findings({"node1": two_cards(1), "node2": two_cards(2)}) == {"node1": [], "node2": []}


@pytest.mark.parametrize(
    ("states", "variables", "named"),
    [
        ("ACTIVE DOWN ACTIVE", {}, [1]),
        ("ACTIVE DOWN", {}, []),
        ("DOWN ACTIVE DOWN", {}, []),
        ("ACTIVE DOWN ACTIVE", {"rdma_ports": {"match": {"device": "mlx5_0"}}}, []),
    ],
)
def test_a_second_port_without_a_link_is_a_spare_unless_most_of_its_like_have_one(states, variables, named):
    hosts = {
        str(number): node(number).card("0000:81:00.0").port("mlx5_1", guid=GUID + 16 * number + 8, state=state).stack()
        for number, state in enumerate(states.split())
    }
    found = [(int(name), each.seen) for name, findings in rack_findings(hosts, variables).items() for each in findings]
    assert found == [(number, "differs from similar hosts: link down") for number in named]


def test_in_a_large_rack_only_the_odd_host_is_told_and_briefly():
    hosts = {f"node{number}": node(number, width=8 if number == 41 else 16) for number in range(50)}
    found = {name: findings for name, findings in rack_findings(hosts).items() if findings}
    assert list(found) == ["node41"]
    assert found["node41"][0].wanted == "16 GT/s x16, as on node0 and 48 more"


@pytest.mark.parametrize("unread", ["nothing", "*/gids/0"])
def test_a_cloned_guid_is_told_once_on_both_hosts(unread):
    found = beside_two(node(1, state="INIT").without(unread))
    assert [(name, finding.code) for name, finding in found] == [("node1", "duplicate-guid"), ("odd", "duplicate-guid")]
    assert "of odd" in found[0][1].seen


def test_the_ports_of_one_device_share_its_node_guid():
    host = HostBuilder().card(pci_id="15b3:1003").port("mlx4_0", 1, GUID).port("mlx4_0", 2, GUID + 1).stack()
    assert rack_findings({"node1": host, "node2": node(2)}) == {"node1": [], "node2": []}


@pytest.mark.parametrize(
    ("before", "changed", "seen"), [(3, False, ["symbol_error grew by 4"]), (7, False, []), (3, True, [])]
)
def test_error_counters_that_grow_in_a_run_that_changed_nothing(before, changed, seen):
    first, last = (
        healthy().text("/sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error", str(count))
        for count in (before, 7)
    )
    rack = make_rack(
        {"node1": last}, results={"node1": [StepResult("drivers", DRIVERS, None, [Change(WRITE, "", "")] * changed)]}
    )
    rack.hosts["node1"] = replace(rack.hosts["node1"], first_survey=first.survey())
    assert [finding.seen for finding in diagnose(rack, Plan())["node1"] if finding.code == "link-unstable"] == seen
