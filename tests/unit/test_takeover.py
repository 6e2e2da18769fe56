"""What is well today, and goes wrong at the next sweep or takeover."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import compare, layouts
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.pseudonyms import Pseudonyms
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.deployment import Deployment
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.masters import as_sm_host
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.subject import SUBJECT
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.work import wanted_of
from support.fabrics import PORT, guid, member, provision, run_opensm, silence, sm_records, sminfo
from support.racks import make_inventory, make_rack, rack_findings

OURS = {fault.code for fault in SUBJECT.faults}
GROUPS = {"subnet_managers": ["sm1", "sm2"]}
TENANT = {"rdma_default_partition": "limited", "rdma_partitions": {"name": "red", "pkey": "0x10", "full": "a"}}
PARTITIONS = "/etc/opensm/partitions.conf"
DEFAULT = 0xFE80 << 48


@pytest.fixture(autouse=True)
def beside_no_inventory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def site():
    return provision({"sm1": member(1), "sm2": member(2), "a": member(3)}, TENANT, groups=GROUPS)


def said(builders, variables=None):
    found = rack_findings(builders, variables, groups=GROUPS if variables else {})
    return [(name, each.code, each.severity) for name in found for each in found[name] if each.code in OURS]


def test_a_standby_that_the_inventory_lacks_is_reported_once(site):
    for name in GROUPS["subnet_managers"]:
        site[name].output("sm-records", sm_records(1, 2), PORT)
    assert said(site, TENANT) == []
    assert said({**site, "sm2": None}, TENANT) == []
    for name in GROUPS["subnet_managers"]:
        site[name].output("sm-records", sm_records(1, 2, 9), PORT)
    assert said(site, TENANT) == [("sm1", "sm-unknown-standby", "error")]
    assert said(site, {**TENANT, "rdma_sm_foreign_master": "allow"}) == [("sm1", "sm-unknown-standby", "warning")]


def test_a_fabric_whose_sa_answers_no_sm_host_is_not_taken_for_free_of_unknown_standbys(site):
    for name in GROUPS["subnet_managers"]:
        site[name].output("sm-records", "", PORT, 5, "Query SA failed: Connection timed out\n")
    assert said(site, TENANT) == [("sm1", "sm-unknown-standby", "warning")]
    site["sm2"].output("sm-records", sm_records(1, 2), PORT)
    assert said(site, TENANT) == []


def test_no_opensm_is_started_beside_an_sm_of_another_name():
    """As NVIDIA's mlnxsm, which has a service of its own."""
    host = member(1).output("sminfo-local", sminfo(1), PORT)
    plan = make_plan(make_rack({"sm1": host}, groups={"subnet_managers": ["sm1"]}), [SUBJECT])
    assert (plan.steps, [each.code for each in plan.findings["sm1"]]) == ({}, ["sm-already-running"])


def test_a_standby_that_was_stopped_after_the_sa_was_asked_is_gone(site):
    site["sm1"].output("sm-records", sm_records(1, 2, 3), PORT)
    assert said(site, TENANT) == []
    run_opensm(site["a"], 3, "STANDBY", site["sm1"].texts[PARTITIONS])
    assert said(site, TENANT) == [("sm1", "sm-unknown-standby", "error")]


EDITS = {
    "a member": lambda text: text.replace(f"{guid(3)}=full;", f"{guid(3)}=full,\n  {guid(7)}=full;"),
    "all full": lambda text: text.replace("ALL=limited", "ALL=full"),
    "the mtu": lambda text: text.replace("mtu=4", "mtu=5"),
    "a rule": lambda text: text + "lab=0x20: ALL=full;\n",
    "no header": lambda text: "Default=0x7fff: ALL=full;\n",
    "a lone semicolon": lambda text: text + ";\n",
    "emptied": lambda text: "",
}


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("inventory", [TENANT, None])
def test_an_edit_that_opensm_has_not_read_yet_is_an_error(site, edit, inventory):
    site["sm2"].texts[PARTITIONS] = EDITS[edit](site["sm2"].texts[PARTITIONS])
    code = "partitions-rejected" if edit == "a lone semicolon" else "partitions-edited"
    assert said(site, inventory) == [("sm2", code, "error")]


def test_a_removed_file_is_an_edit_and_a_comment_is_none(site):
    site["sm2"].texts[PARTITIONS] += "# asked for by the storage team\n"
    assert said(site) == []
    site["sm2"].without(PARTITIONS)
    assert said(site) == [("sm2", "partitions-edited", "error")]


def test_a_rack_of_an_earlier_release_has_no_copy_and_is_compared_with_the_inventory(site):
    site["sm1"].without(layouts.DEPLOYED_PARTITIONS)
    assert said(site, TENANT) == said(site) == []
    site["sm1"].texts[PARTITIONS] = EDITS["all full"](site["sm1"].texts[PARTITIONS])
    assert ("sm1", "partitions-edited", "error") in said(site, TENANT)


@pytest.mark.parametrize("text", [None, "", "Default=0x7fff: ALL=full;\n"])
def test_with_no_copy_a_file_that_was_removed_or_replaced_is_an_edit_too(site, text):
    manager = site["sm2"].without(layouts.DEPLOYED_PARTITIONS)
    manager.without(PARTITIONS) if text is None else manager.text(PARTITIONS, text)
    assert ("sm2", "partitions-edited", "error") in said(site, TENANT)
    # Linkup has never written to this manager.
    manager.text("/etc/opensm/opensm.conf", "lmc 0\n")
    assert ("sm2", "partitions-edited", "error") not in said(site, TENANT)


def test_with_no_copy_a_sites_own_file_with_the_same_members_is_no_edit(site):
    manager = site["sm2"].without(layouts.DEPLOYED_PARTITIONS)
    manager.texts[PARTITIONS] = manager.texts[PARTITIONS].partition("\n")[2]
    assert said(site, TENANT) == []


def test_a_syntax_error_on_a_master_that_still_holds_its_keys_will_open_the_fabric():
    master = run_opensm(member(1, pkeys=(0xFFFF, 0x8010)), 1, partitions="red=0x10: ALL=full\nblue=0x20: ALL;\n")
    assert said({"sm": master}) == [("sm", "partitions-rejected", "error")]


def with_prefix(builder, prefix, device="mlx5_0"):
    path = f"/sys/class/infiniband/{device}/ports/1/gids/0"
    groups = ":".join(f"{prefix:016x}"[start : start + 4] for start in range(0, 16, 4))
    return builder.text(path, groups + builder.texts[path][19:])


def on_two_fabrics(first=None, second=None, distribution="debian"):
    """Each port has this live prefix, or is in INIT."""
    host = member(1, 8 if first else None, distribution, state="ACTIVE" if first else "INIT")
    host.card("0000:81:00.0", driver="mlx5_core").port(
        "mlx5_1", guid=int(guid(2), 16), state="ACTIVE" if second else "INIT"
    )
    if second:
        host.output("sminfo", sminfo(9), "mlx5_1/1")
    else:
        silence(host, port="mlx5_1/1")
    return with_prefix(with_prefix(host, first or DEFAULT), second or DEFAULT, "mlx5_1")


def chosen(builders, variables=None, neighbours=None):
    rack = make_rack(builders, {"rdma_default_partition": "full", **(variables or {})}, groups=GROUPS)
    wanted = wanted_of(rack.hosts["sm1"].settings, 0, Deployment(rack))
    difference = compare.compare(as_sm_host(rack.hosts["sm1"]), wanted, neighbours=neighbours)
    return [prefix - DEFAULT for prefix in difference.prefixes.values()]


SECOND_IS_7 = {"rdma_sm_subnet_prefixes": {"ports": {"device": "mlx5_1"}, "prefix": DEFAULT + 7}}


@pytest.mark.parametrize(
    ("live", "variables", "neighbours", "expected"),
    [
        ((None, None), {}, {}, [0, 1]),
        ((None, DEFAULT), {}, {}, [1, 0]),
        ((DEFAULT, DEFAULT), {}, {}, [0, 0]),
        ((DEFAULT + 5, DEFAULT + 3), {}, {}, [5, 3]),
        ((None, None), {}, {PORT: DEFAULT + 1, "mlx5_1/1": DEFAULT}, [1, 0]),
        ((DEFAULT, DEFAULT), SECOND_IS_7, {}, [0, 7]),
        ((None, None), {"rdma_sm_options": {"subnet_prefix": DEFAULT + 4}}, {}, [4, 5]),
        ((DEFAULT + 5, DEFAULT + 4), {"rdma_sm_options": {"subnet_prefix": DEFAULT + 4}}, {}, [5, 4]),
    ],
)
def test_a_new_fabric_gets_a_free_prefix_and_a_live_one_keeps_its_own(live, variables, neighbours, expected):
    assert chosen({"sm1": on_two_fabrics(*live), "sm2": None}, variables, neighbours) == expected


def test_a_new_fabric_avoids_the_prefix_of_another_sms_and_a_port_with_no_link_guesses_it():
    assert chosen({"sm1": member(1, None, state="INIT"), "sm2": member(2, 2)}) == [1]
    assert chosen({"sm1": member(1, None, state="DOWN"), "sm2": with_prefix(member(2, 2), DEFAULT + 3)}) == [3]


@pytest.mark.parametrize("distribution", ["debian", "rocky"])
def test_a_fabric_that_is_switched_off_keeps_its_prefix(distribution):
    live = {"sm1": on_two_fabrics(DEFAULT + 2, DEFAULT + 6, distribution)}
    provision(live, {}, groups={"subnet_managers": ["sm1"]})
    cold = on_two_fabrics(distribution=distribution)
    cold.texts.update({path: text for path, text in live["sm1"].texts.items() if path.startswith("/etc/")})
    assert chosen({"sm1": cold, "sm2": None}) == [2, 6]


def test_a_standby_with_another_prefix_is_an_error_and_a_shared_one_a_warning(site):
    site["sm2"].texts["/etc/opensm/opensm.conf"] += f"subnet_prefix {DEFAULT + 1:#x}\n"
    assert said(site, TENANT) == [("sm2", "sm-prefix-differs", "error")]
    both = on_two_fabrics(DEFAULT, DEFAULT).output(
        "opensm-processes", f"7 opensm -g {guid(1)}\n8 opensm -g {guid(2)}\n"
    )
    assert said({"sm": both}) == [("sm", "subnet-prefix-shared", "warning")]


def test_sms_must_give_a_name_one_prefix():
    own = {
        name: {"rdma_sm_subnet_prefixes": {"ports": "rails", "prefix": DEFAULT + at}}
        for at, name in enumerate(["sm1", "sm2"])
    }
    inventory = make_inventory(own, {"rdma_ports": {"name": "rails"}}, own, GROUPS)
    assert [mistake.host for check in SUBJECT.checks for mistake in check(inventory)] == ["sm2"]


@pytest.mark.parametrize("prefix", ["fe80:0000:0000:0001", "fec0:0000:1234:0001"])
def test_redaction_keeps_a_prefix_equal_to_that_of_the_ports(prefix):
    option, gid = Pseudonyms().numbers(f"0x{prefix.replace(':', '')} {prefix}:0002:c903:0000:0011").split()
    assert option[2:] == gid[:19].replace(":", "")
