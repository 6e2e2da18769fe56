"""What the first release stores of managers and IPoIB opens in every later one. The samples never change."""

import shutil
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.network.interface import Interface, recorded_in
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.ipoib.facts import IPOIB_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import compare, layouts, previous, rules_file
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.wanted import is_ours
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm import known
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.masters import as_sm_host
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.plan import plan_opensm
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.work import wanted_of
from support.fabrics import guid, member, provision
from support.ipoib import ipoib_host, work_on
from support.racks import make_rack

SAMPLES = Path(__file__).parents[1] / "fixtures/fabric/format-1"
TENANT = {"rdma_default_partition": "limited", "rdma_partitions": {"name": "red", "pkey": "0x10", "full": "a"}}
CHILD_FILE = "04-linkup-ipoib-0002c90300000011-8010.network"


def sample(name):
    return (SAMPLES / name).read_text()


def from_a_newer_release(name):
    return sample(name).replace('"format": 1', '"format": 2').replace("format=1", "format=2")


def cluster_of(manager, folder):
    """The member `a` is not in the run."""
    return make_rack({"sm": manager, "a": None}, TENANT, groups={"subnet_managers": ["sm"]}, folder=folder)


@pytest.fixture
def controller_copy(tmp_path):
    (tmp_path / ".linkup").mkdir()
    return tmp_path / ".linkup/port-guids.json"


@pytest.fixture
def kept_state(tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "PREVIOUS", str(tmp_path / "previous.json"))
    return tmp_path / "previous.json"


def test_the_known_guids_open_on_an_sm_and_on_the_controller(tmp_path, controller_copy):
    """The revision grows by one, since the manager's port gains its place."""
    expected = (4, {"a": [guid(3), guid(4)], "sm": [guid(1)]})
    found = known.known_guids(cluster_of(member(1).text(layouts.KNOWN_GUIDS, sample("port-guids.json")), tmp_path))
    assert (found.revision, found.hosts) == expected

    shutil.copy(SAMPLES / "port-guids.json", controller_copy)
    found = known.known_guids(cluster_of(member(1), tmp_path))
    assert (found.revision, found.hosts) == expected


@pytest.mark.parametrize(
    ("text", "words"), [(from_a_newer_release("port-guids.json"), "newer Linkup; upgrade"), ("[1", "damaged")]
)
def test_only_damaged_guids_on_the_controller_are_to_be_deleted(tmp_path, controller_copy, text, words):
    controller_copy.write_text(text)
    [mistake] = known.check_controller_file(cluster_of(member(1), tmp_path).inventory)
    assert words in mistake.problem


def test_newer_guids_on_an_sm_are_not_overwritten(tmp_path):
    plan, manager = Plan(), member(1).text(layouts.KNOWN_GUIDS, from_a_newer_release("port-guids.json"))
    plan_opensm(cluster_of(manager, tmp_path), plan)
    [finding] = plan.findings["sm"]
    assert (plan.steps, finding.seen) == ({}, f"a newer Linkup wrote {layouts.KNOWN_GUIDS}")


def test_the_state_before_a_change_opens_with_files_that_are_still_linkups(kept_state):
    shutil.copy(SAMPLES / "previous.json", kept_state)
    state = previous.load()
    assert (state.guids, state.reloads, state.files["/etc/opensm/opensm.conf"]) == ([guid(1)], False, None)
    partitions = state.files["/etc/opensm/partitions.conf"]
    assert is_ours(partitions)
    assert rules_file.parse(partitions) == [
        rules_file.Rule("Default", 0x7FFF, {"ALL": "limited", "SELF": "full"}, group=(4, 3)),
        rules_file.Rule("red", 0x0010, {guid(3): "full"}),
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [(from_a_newer_release("previous.json"), "a newer Linkup wrote"), ("[1", "damaged"), ('{"format": 1}', "damaged")],
)
def test_a_newer_or_damaged_state_is_refused(kept_state, text, words):
    kept_state.write_text(text)
    with pytest.raises(Refusal, match=words):
        previous.load()


@pytest.mark.parametrize(("mark", "refresh"), [("reload\n", "reload"), ("restart\n", "restart"), ("?\n", "restart")])
def test_the_mark_of_an_unfinished_change_is_never_passed_over(tmp_path, mark, refresh):
    options = {"groups": {"subnet_managers": ["a"]}, "folder": tmp_path}
    hosts = provision({"a": member(1)}, TENANT, **options)
    rack = make_rack({"a": hosts["a"].text(layouts.UNFINISHED, mark)}, TENANT, **options)
    host = rack.hosts["a"]
    assert compare.compare(as_sm_host(host), wanted_of(host.settings, 0, Deployment(rack))).refresh == refresh


def test_the_record_of_an_interface_opens():
    host = ipoib_host().text(f"/etc/systemd/network/{CHILD_FILE}", sample(CHILD_FILE))
    addresses = ["10.20.0.1/24", "fd00::1/64"]
    assert work_on(host).retired == [
        Interface("networkd", "0x0002c90300000011", 0x10, "ib0.8010", "ib0", "datagram", 2044, addresses)
    ]


@pytest.mark.parametrize(("old", "new"), [("name=ib0.8010", "name=--all"), ("10.20.0.1", "10.20")])
def test_a_damaged_record_is_none(old, new):
    assert recorded_in(sample(CHILD_FILE).replace(old, new)) is None


def test_a_newer_record_is_neither_read_nor_removed():
    host = ipoib_host().text(f"/etc/systemd/network/{CHILD_FILE}", from_a_newer_release(CHILD_FILE))
    assert IPOIB_FACTS.of(host.survey()).recorded == []
    with pytest.raises(Refusal, match="a newer Linkup wrote"):
        work_on(host, adopt=True)
