"""RoCE on the controller: the inventory's checks, the plan, the rollout, the report and `linkup init`."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.dcb import UNNAMED, Dcb, read_dcb
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce.facts import UNCONFIRMED
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.redaction import Redactor
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.paths import read_paths
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.roce import api
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.roce.desired import wanted_qos
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.roce.subject import SUBJECT
from support.hosts import healthy
from support.ipoib import set_addresses
from support.racks import findings_of, make_inventory, make_rack, rack_findings
from support.reapply import stored
from support.roce import SLOTS, append, configured, entries, lossless, roce_host, set_dcb, set_tos
from support.trees import capture_of

LOSSLESS = {"rdma_roce_qos": "lossless"}
WHOLE = {**LOSSLESS, "rdma_roce": entries()}
QOS, STORE, RAILS = "roce_qos", "reapply", "roce"


def in_service(number=1, **qos):
    """A host as provision leaves it."""
    host = lossless(configured(roce_host(number=number), *entries(number)))
    variables = {**LOSSLESS, "rdma_roce": entries(number)}
    return lossless(stored(host, wanted_qos(make_rack({"a": host}, variables).hosts["a"]).entry), **qos)


def plan_of(host, **variables):
    return make_plan(make_rack({"a": host}, variables))


def modules(plan, stage="roce", host="a"):
    return [step.operation.module for step in plan.steps.get(stage, {}).get(host, ())]


def lines(plan, stage="roce"):
    return [change.text for step in plan.steps[stage]["a"] for change in step.changes]


def refused(plan):
    return [finding.code for finding in plan.findings.get("a", ())]


def verdicts(host, **variables):
    return sorted({(each.code, each.severity) for each in findings_of(host, **variables)})


@pytest.mark.parametrize(
    ("qos", "words"),
    [
        ("fast", "lossless, lossy or none"),
        (True, "lossless, lossy or none"),
        ({"dscp": 26}, "mode is missing"),
        ({"mode": "lossless", "dscp": 106}, "from 0 to 63"),
        ({"mode": "lossless", "priority": 8}, "from 0 to 7"),
        ({"mode": "lossless", "dscp": 48}, "both have DSCP 48"),
        ({"mode": "lossless", "cable": 1000}, "from 1 to 999"),
        ({"mode": "lossy", "cable": 30}, "lossy does not use"),
    ],
)
def test_a_qos_that_cannot_work_is_refused(qos, words):
    with pytest.raises(InventoryError, match=words):
        make_inventory(["a"], {"rdma_roce_qos": qos})


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ({"rdma_roce": "10.1.0.5/24"}, {"rdma_roce": "10.1.0.5/16"}, "10.1.0.5 is a's too"),
        ({"rdma_roce": "10.1.0.5/24"}, {"rdma_ipoib": "10.1.0.5/24"}, "in b's rdma_ipoib"),
        ({"rdma_roce": {"address": ["10.1.0.5/24", "10.1.0.5/24"]}}, {}, "given twice"),
        ({"rdma_roce": ["10.1.0.5/24", "10.1.0.6/24"]}, {}, "same match"),
        ({"rdma_roce": {"address": "10.1.0.5/24", "match": {"name": "rails"}}}, {}, "rails"),
    ],
)
def test_the_inventory_is_checked_before_any_host_is_contacted(a, b, words):
    inventory = make_inventory(["a", "b"], host_variables={"a": a, "b": b})
    [invalid] = [each for check in SUBJECT.checks for each in check(inventory)]
    assert words in invalid.problem


def test_a_bare_host_gets_its_qos_and_then_its_addresses_with_no_rollout():
    rack = make_rack({"a": roce_host(up=False)}, WHOLE, check_mode=True)
    plan = make_plan(rack)
    assert (modules(plan), modules(plan, "firmware")) == ([QOS, STORE, RAILS], [])
    assert "set the ToS of RDMA-CM to 106 on mlx5_0/1 (now not set)" in lines(plan)
    assert unfixed(rack, plan)["a"] == []


def test_a_converged_host_and_one_without_roce_have_no_work_and_no_finding():
    for host, variables in ((in_service(), WHOLE), (in_service(), {}), (healthy().output("roce-dcb", ""), LOSSLESS)):
        assert (modules(plan_of(host, **variables)), verdicts(host, **variables)) == ([], [])
    assert SUBJECT.topics(make_inventory(["a"]).hosts["a"]) == []


def test_pfc_on_rails_in_use_goes_through_the_rollout_with_all_else_in_batches():
    hosts = {name: in_service(number) for number, name in enumerate("abcd", 1)}
    rails = {name: {"rdma_roce": entries(number)} for number, name in enumerate(hosts, 1)}
    variables = {"rdma_roce_qos": {"mode": "lossless", "priority": 4}, "rdma_activation_drain": "true"}
    plan = make_plan(make_rack(hosts, variables, host_variables=rails))
    [first], *later = plan.batches_of("firmware")
    assert len(later) == 3
    assert ("roce" in plan.steps, modules(plan, "firmware", first)[:2]) == (False, [QOS, STORE])
    assert plan.steps["firmware"][first][0].args.drain == "true"


def test_a_change_that_keeps_the_link_up_needs_no_rollout():
    plan = plan_of(in_service(), rdma_roce=entries(), rdma_roce_qos={"mode": "lossless", "dscp": 24, "cable": 30})
    assert (modules(plan), modules(plan, "firmware")) == ([QOS, STORE], [])


def test_none_only_stops_the_unit():
    assert modules(plan_of(in_service(), rdma_roce_qos="none")) == [STORE]
    assert modules(plan_of(roce_host(), rdma_roce_qos=False)) == []


def test_the_link_with_the_default_route_is_changed_only_if_allowed_and_then_confirmed():
    host = append(configured(roce_host(), *entries()), "ip-routes", "default via 10.1.0.1 dev rail0")
    jumbo = entries(mtu=9000)
    assert refused(plan_of(host, rdma_roce=jumbo)) == ["roce-cuts-connection"]
    assert refused(plan_of(host, **WHOLE)) == ["roce-cuts-connection"]
    assert modules(plan_of(host, rdma_roce=[entries()[0], jumbo[1]])) == [RAILS]
    plan = plan_of(host, rdma_roce=jumbo, rdma_roce_management_link="allow")
    assert [type(step.args).__name__ for step in plan.steps["roce"]["a"]] == ["RoceArgs", "ConfirmArgs"]
    assert refused(plan_of(host.entry(UNCONFIRMED), rdma_roce=jumbo)) == ["roce-rollback-pending"]


def test_qos_alone_passes_over_the_port_with_the_default_route_unless_it_is_the_only_one():
    plan = plan_of(append(roce_host(), "ip-routes", "default via 192.0.2.1 dev rail0"), **LOSSLESS)
    assert plan.steps["roce"]["a"][0].args.ports == [{"match": {"pci": SLOTS[1], "port": 1}}]
    alone = append(roce_host(1), "ip-routes", "default via 192.0.2.1 dev rail0")
    assert refused(plan_of(alone, **LOSSLESS)) == ["roce-cuts-connection"]


def test_an_address_that_another_host_keeps_is_refused():
    hosts = {"a": roce_host(), "b": set_addresses(roce_host(number=2), "rail0", ["10.1.0.10/24"])}
    plan = make_plan(make_rack(hosts, host_variables={"a": {"rdma_roce": entries()}}))
    assert (refused(plan), modules(plan)) == (["roce-address-duplicate"], [])


@pytest.mark.parametrize("owner", ["lldpad", "firmware"])
def test_another_owner_of_dcbx_is_reported_and_only_the_tos_is_set(owner):
    host = roce_host(1).output("roce-lldpad", "active\n" if owner == "lldpad" else "inactive\n")
    set_dcb(host, "rail0", dcbx="cee ieee" if owner == "firmware" else "host ieee")
    assert [line for line in lines(plan_of(host, **LOSSLESS)) if " on mlx5" in line] == [
        "set the ToS of RDMA-CM to 106 on mlx5_0/1 (now not set)"
    ]
    assert any(each.code == "roce-dcbx-owned" and owner in each.seen for each in findings_of(host, **LOSSLESS))


def test_the_vendors_files_get_the_tos_ecn_and_cnp_marking():
    host = lossless(roce_host(1), 1).text("/sys/class/infiniband/mlx5_0/tc/1/traffic_class", "")
    files = ("ecn/roce_np/enable/3:0", "ecn/roce_rp/enable/3:1", "ecn/roce_np/cnp_dscp:4")
    append(host, "roce-congestion", *(f"/sys/class/net/rail0/{each}" for each in files))
    work = wanted_qos(make_rack({"a": host}, LOSSLESS).hosts["a"]).work
    assert [(each.path.rpartition("/")[2], each.wanted) for each in work.settings] == [
        ("traffic_class", "106"),
        ("3", "1"),
        ("cnp_dscp", "48"),
    ]


def test_a_card_that_cannot_be_made_lossless_never_passes():
    host = set_tos(roce_host(1), 0, 106).output("roce-dcb", "", status=127)
    assert ("roce-qos-unsupported", "error") in verdicts(host, **LOSSLESS)
    assert ("roce-qos-unsupported", "warning") in verdicts(host, rdma_roce_qos="lossy")


@pytest.mark.parametrize("variables", [WHOLE, {}], ids=["validate", "doctor"])
def test_drift_from_the_inventory_or_the_hosts_own_files_is_reported(variables):
    assert verdicts(in_service(pfc=()), **variables) == [("roce-qos-differs", "error")]
    assert verdicts(in_service().output("ip-rules", ""), **variables) == [("roce-not-configured", "error")]
    unit_gone = in_service().without("/etc/systemd/system/linkup-reapply.service")
    assert verdicts(unit_gone, **variables) == [("settings-not-persistent", "warning")]


@pytest.mark.parametrize(
    ("qos", "is_found"),
    [
        ({}, False),
        ({"tos": 0}, True),
        ({"priorities": ""}, True),
        ({"pfc": (4,)}, True),
        ({"tos": 0, "pfc": (0,)}, False),
    ],
)
def test_pfc_without_a_tos_is_found_with_no_inventory(qos, is_found):
    assert verdicts(lossless(roce_host(), **qos)) == [("roce-pfc-without-tos", "warning")] * is_found


@pytest.mark.parametrize(("rules", "codes"), [(True, set()), (False, {"roce-not-configured"})])
def test_a_redacted_capture_gives_the_same_findings(rules, codes):
    wide = [{**each, "address": each["address"].replace("/24", "/16")} for each in entries(gateway="10.1.0.1")]
    host = lossless(configured(roce_host(), *({**each, "routes": "10.64.0.0/12"} for each in wide)))
    capture, redactor = capture_of(host if rules else host.output("ip-rules", "")), Redactor()
    redactor.study(capture)
    redacted = redactor.redact(capture)
    [report] = examine(cluster_of([from_capture(redacted)])).hosts.values()
    assert ({each.code for each in report.findings}, "10.1.0." in redacted.model_dump_json()) == (codes, False)


def test_a_rail_whose_cable_is_out_fails_though_it_never_had_a_link():
    host = configured(roce_host(), *entries()).text("/sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN\n")
    host.text("/sys/class/infiniband/mlx5_1/ports/1/phys_state", "3: Disabled\n")
    assert ("ethernet-link-down", "error") in verdicts(host, rdma_roce=entries())


def test_the_mtu_finding_blames_those_that_differ_from_the_inventory_though_they_are_most():
    hosts = {name: configured(roce_host(1, number=n), *entries(n, 1, mtu=9000)) for n, name in enumerate("abc", 1)}
    for name in "bc":
        hosts[name].text("/sys/class/net/rail0/mtu", "1500")
    found = rack_findings(hosts)
    assert [name for name in hosts if any(each.code == "mtu-mismatch" for each in found[name])] == ["b", "c"]


def test_qos_that_differs_from_similar_hosts_is_drift():
    hosts = {name: lossless(roce_host(number=number)) for number, name in enumerate("ab", 1)}
    found = rack_findings({**hosts, "c": lossless(roce_host(number=3), pfc=())})
    assert {name: {each.code for each in own} for name, own in found.items() if own} == {"c": {"drift"}}


@pytest.mark.parametrize(
    ("qos", "written"),
    [
        ({}, "lossless"),
        ({"pfc": ()}, "lossy"),
        ({"tos": 42, "priorities": "10:0", "pfc": (0,), "cable": 30}, {"dscp": 10, "priority": 0, "cable": 30}),
        ({"tos": 0}, None),
        ({"pfc": (3, 4)}, None),
    ],
)
def test_init_writes_the_qos_that_runs(qos, written):
    host = make_rack({"a": lossless(roce_host(), **qos)}).hosts["a"]
    expected = {"mode": "lossless", **written} if isinstance(written, dict) else written
    assert api.running_variables(host, dict).get("rdma_roce_qos") == expected


def test_what_init_writes_changes_nothing():
    host = make_rack({"a": in_service()}).hosts["a"]
    variables = api.running_variables(host, lambda port: {"pci": port.pci})
    assert (len(variables["rdma_roce"]), modules(plan_of(in_service(), **variables))) == (2, [])


def test_an_interface_without_dcb_shows_nothing():
    errors = (f"$ dcb {part} show dev eth1\nAttribute read: Operation not supported\n" for part in ("pfc", "app"))
    assert read_dcb("".join(errors)) == {"eth1": Dcb()}


def test_a_pasted_mlnx_qos_shows_that_the_firmware_owns_dcbx(tmp_path):
    paste = "# mlnx_qos -i ens1\nDCBX mode: Firmware controlled\nPriority trust state: pcp\n"
    (tmp_path / "paste.txt").write_text(paste + " enabled     0   0   0   1   0   0   0   0\n")
    report = examine(cluster_of(read_paths([tmp_path / "paste.txt"])))
    assert "roce-dcbx-owned" in str(report)


def test_the_captures_of_a_real_connectx_5_are_read(field_data):
    inbox, vendor = (
        read_dcb((field_data / f"gpu-hosts/cx5-{name}.txt").read_text()) for name in ("dcb-ethtool", "mlnx_qos")
    )
    assert inbox == {"IF": Dcb(priorities={26: 3}, pfc=[3])}
    assert vendor == {UNNAMED: Dcb({dscp: dscp // 8 for dscp in range(64)}, pfc=[3], cable=7, by_host=True)}
