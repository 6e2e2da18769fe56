"""What the inventory's card settings lead to, from surveys alone."""

import itertools
import json
import re
import sqlite3
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding, InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.devices.mstconfig import is_per_function
from ansible_collections.linkup.rdma.plugins.module_utils.devices.selection import PortRequest
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import CARD_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.foreign import foreign_settings
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.card_settings.api import (
    STORE,
    VALIDATE,
    ValidateResult,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.card_settings.entries import (
    Value,
    parse_entries,
    parse_settings,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.card_settings.names import gate_of
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter import (
    describe,
    described_cluster,
    provision_plan,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.starter_files import starter_files
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.unfixed import unfixed, without_results
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.card_settings.api import (
    cards_awaiting_vfs,
    firmware_vf_limit,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.card_settings.checks import check_entries
from lab.card.mlx5.settings import DATABASE
from support.firmware import CX6, JOURNALS
from support.hosts import healthy
from support.racks import findings_of, make_inventory, make_rack, rack_findings

PCI = "0000:41:00.0"
CHECK = "card-settings-check"
ON, OFF = "True(1)", "False(0)"
DEFAULTS = {
    "SRIOV_EN": OFF,
    "NUM_OF_VFS": "0",
    "NUM_VF_MSIX": "11",
    "LINK_TYPE_P1": "IB(1)",
    "KEEP_IB_LINK_UP_P1": OFF,
    "PCI_WR_ORDERING": "per_mkey(0)",
    "ADVANCED_PCI_SETTINGS": OFF,
    "EXP_ROM_UEFI_x86_ENABLE": OFF,
    "HOST_CHAINING_DESCRIPTORS[0]": "0",
    "HOST_CHAINING_DESCRIPTORS[1]": "0",
}
GUIDS = itertools.count(0x0002C90300010000, 0x10)


def host(running=None, stored=None, own=None, undo=None, boot="now", titles="Default Current Next Boot", **port):
    """`stored` differs from `running` for the next boot. Linkup's journal has those in `own`."""
    running, rows = DEFAULTS | (running or {}), ""
    for name, cell in running.items():
        cells = {"Default": DEFAULTS.get(name, "0"), "Current": cell, "Next Boot": (stored or {}).get(name, cell)}
        rows += f"   {name}  {' '.join(each for title, each in cells.items() if title in titles)}\n"
    builder = healthy(guid=next(GUIDS), psid=CX6.psid, **port).text("/proc/sys/kernel/random/boot_id", boot)
    if own or undo:
        settings = {name: {"value": value, "before": 11, "boot_id": "now"} for name, value in (own or {}).items()}
        record = {"format": 1, "links": [], "attempts": [], "burn": None, "switched_mode": False, "unsettled": False}
        builder.text(f"{JOURNALS}/{PCI}.json", json.dumps(record | {"settings": settings, "undo": undo or {}}))
    return builder.output("settings", f"Configurations: {titles}\n{rows}", PCI)


def variables(settings, more=None, **entry):
    return {"rdma_card_settings": {"settings": settings, **entry}, "rdma_activation": "reset", **(more or {})}


def plan_of(builders, given, **options):
    return make_plan(make_rack(builders, given, **options))


def lines(plan, name="a"):
    return [change.text for step in plan.steps.get("firmware", {}).get(name, ()) for change in step.changes]


def refusals(plan):
    return {name: [each.code for each in found] for name, found in plan.findings.items()}


def written(builder, given):
    return [re.sub(r"set \S+ (\S+):.* wanted ", r"\1=", line) for line in lines(plan_of({"a": builder}, given))]


@pytest.mark.parametrize("spelling", [True, 1, "1", "true", "TRUE", "yes", "True(1)", "0x1"])
def test_each_spelling_of_a_value_is_the_same(spelling):
    plan = plan_of({"a": host({"KEEP_IB_LINK_UP_P1": ON})}, variables({"keep_ib_link_up": spelling}))
    assert (CHECK in plan.steps, lines(plan), plan.findings) == (False, [], {})


def test_elements_are_named_alone_as_a_range_or_as_a_list():
    one, two = Value(1), Value(2)
    assert parse_settings({"A[0]": 1, "a[1..2]": 2}) == {"A[0]": one, "A[1]": two, "A[2]": two}
    assert parse_settings({"A": [1, 2]}) == parse_settings({"A[0..1]": [1, 2]}) == {"A[0]": one, "A[1]": two}


@pytest.mark.parametrize(
    "settings",
    [
        *({"A": value} for value in ("010", -1, 1.5, 2**32, None, "", "a b", "-y", {"b": 1}, [], "\u0663", "1\n2")),
        *({name: 1} for name in ("--force", "A=1", "A[3..2]", "A[0..999]", "A@1", "", 7)),
        {"A": 1, "a": 2},
        {"A[0..1]": [1]},
        ["A=1"],
    ],
    ids=repr,
)
def test_what_is_ambiguous_or_no_setting_is_refused_before_any_host_is_asked(settings):
    with pytest.raises(InvalidValue):
        parse_entries([{"settings": settings}])
    with pytest.raises(InventoryError, match="rdma_card_settings"):
        make_inventory(["a"], variables(settings))


def test_the_plan_shows_all_four_values_and_one_reset_for_settings_and_a_mode():
    given = variables({"NUM_VF_MSIX": 7}, {"rdma_ports": {"mode": "eth"}})
    assert lines(plan_of({"a": host({"NUM_VF_MSIX": "9"}, {"NUM_VF_MSIX": "5"})}, given)) == [
        f"set {PCI}: port 1 ib -> eth",
        f"set {PCI} NUM_VF_MSIX: default 11, current 9, next boot 5, wanted 7",
        f"reset {PCI} to load eth on port 1, NUM_VF_MSIX=7",
    ]


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"NUM_VF_MSI": 7}, "did you mean NUM_VF_MSIX?"),
        ({"MAX_ACC_OUT_REED": 44}, "did you mean MAX_ACC_OUT_READ?"),
        ({"MAX_ACC_OUT_READ": 44}, "set ADVANCED_PCI_SETTINGS: true"),
        ({"KEEP_IB_LINK_UP_P2": 1}, "did you mean KEEP_IB_LINK_UP_P1?"),
        ({"HOST_CHAINING_DESCRIPTORS": 1}, "[0] to HOST_CHAINING_DESCRIPTORS[1]"),
        ({"HOST_CHAINING_DESCRIPTORS[2]": 1}, "[0] to HOST_CHAINING_DESCRIPTORS[1]"),
        ({"LLDP_NB_DCBX_P1": 1}, "narrow the match"),
    ],
)
def test_a_name_that_one_card_lacks_holds_the_settings_of_all_hosts(settings, advice):
    plan = plan_of({"a": host(), "b": host()}, variables({"NUM_VF_MSIX": 7}), host_variables={"b": variables(settings)})
    assert (refusals(plan), "firmware" in plan.steps) == ({"a": ["rollout-held"], "b": ["card-setting-invalid"]}, False)
    assert advice in plan.findings["b"][0].fix


def test_a_value_that_one_hosts_tool_refuses_holds_all_hosts():
    builders, given = {"a": host(), "b": host()}, variables({"PCI_WR_ORDERING": "relax"})
    assert list(plan_of(builders, given).steps[CHECK]) == ["a", "b"]
    problem = Finding("card-setting-invalid", PCI, "", "", "")
    results = {
        name: [StepResult(CHECK, VALIDATE, ValidateResult(), [], [problem] * (name == "b"))] for name in builders
    }
    plan = plan_of(builders, given, results=results)
    assert (refusals(plan), plan.steps.keys() & {CHECK, "firmware"}) == ({"a": ["rollout-held"]}, set())
    checked = without_results(make_rack(builders, given, results=results, check_mode=True))
    assert problem in unfixed(checked, make_plan(checked))["b"]


def test_a_canary_is_for_the_number_however_it_is_spelt():
    result = StepResult(CHECK, VALIDATE, ValidateResult({PCI: {"PCI_WR_ORDERING": 1}}))
    for spelling in "force_relax", 1:
        plan = plan_of({"a": host()}, variables({"PCI_WR_ORDERING": spelling}), results={"a": [result]})
        assert [key.target for key in plan.steps["firmware"]["a"][-1].tests] == ["setting-PCI_WR_ORDERING-1"]


@pytest.mark.parametrize(
    "settings", [{"exp_rom_uefi_x86_enable": True}, {"LINK_TYPE": "eth"}, {"NUM_OF_VFS": 64}], ids=str
)
def test_a_dangerous_change_must_be_allowed_by_its_name(settings):
    (name,) = settings
    for entry in {}, {"allow": "SRIOV_EN"}:
        assert refusals(plan_of({"a": host()}, variables(settings, **entry))) == {"a": ["card-setting-dangerous"]}
    assert len(lines(plan_of({"a": host()}, variables(settings, allow=name)))) == 2


def test_a_dangerous_setting_that_already_runs_needs_no_permission():
    assert plan_of({"a": host({"NUM_OF_VFS": "64"})}, variables({"NUM_OF_VFS": 64})).findings == {}


def test_others_default_leaves_modes_and_needed_gates_and_asks_before_a_dangerous_one():
    tuned = {"NUM_VF_MSIX": "7", "LINK_TYPE_P1": "ETH(2)", "ADVANCED_PCI_SETTINGS": ON, "MAX_ACC_OUT_READ": "44"}
    assert written(host(tuned), variables({"MAX_ACC_OUT_READ": 44})) == []
    assert written(host(tuned), variables({"MAX_ACC_OUT_READ": 44}, others="default"))[:-1] == ["NUM_VF_MSIX=11"]
    plan = plan_of({"a": host({"EXP_ROM_UEFI_x86_ENABLE": ON})}, variables({}, others="default"))
    assert refusals(plan) == {"a": ["card-setting-dangerous"]}


def test_no_canary_waits_for_a_setting_that_its_gate_will_hide():
    builder = host({"ADVANCED_PCI_SETTINGS": ON, "MAX_ACC_OUT_READ": "44"})
    plan = plan_of({"a": builder}, variables({}, others="default"))
    assert [key.text for key in plan.steps["firmware"]["a"][-1].tests] == ["ADVANCED_PCI_SETTINGS=0"]


def test_a_later_entry_wins_and_one_for_other_cards_is_ignored():
    entries = [
        {"settings": {"NUM_VF_MSIX": 5, "SRIOV_EN": True}},
        {"match": {"model": "ConnectX-6"}, "settings": {"NUM_VF_MSIX": 7}},
        {"match": {"model": "ConnectX-7"}, "settings": {"NO_SUCH": 9}},
    ]
    assert written(host(), {"rdma_card_settings": entries})[:2] == ["NUM_VF_MSIX=7", "SRIOV_EN=true"]
    assert "card-setting-unmatched" in [each.code for each in findings_of(host(), rdma_card_settings=entries)]
    limited = rack_findings({"a": host(), "b": None}, {"rdma_card_settings": entries})
    assert [each.code for each in limited["a"]] == ["card-setting-mismatch"]


@pytest.mark.parametrize(
    ("settings", "port"),
    [({"LINK_TYPE_P1": "eth"}, {"mode": "ib"}), ({"SRIOV_EN": False}, {"vfs": 8}), ({"NUM_OF_VFS": 4}, {"vfs": 8})],
)
def test_a_setting_that_contradicts_rdma_ports_is_an_error_of_the_inventory(settings, port):
    (error,) = check_entries(make_inventory(["a"], variables(settings, {"rdma_ports": port})))
    assert "contradicts" in str(error)
    by_address = variables(settings, {"rdma_ports": port | {"match": {"pci": PCI}}})
    assert not list(check_entries(make_inventory(["a"], by_address)))
    assert "card-setting-invalid" in refusals(plan_of({"a": host()}, by_address))["a"]


def test_vfs_raise_the_cards_limit_and_never_lower_it():
    def stored(builder, **entry):
        ports = {"rdma_ports": {"mode": "eth", "vfs": 48}}
        cluster = make_rack({"a": builder}, variables({"NUM_VF_MSIX": 11}, ports, **entry))
        steps = [step for step in make_plan(cluster).steps.get("firmware", {}).get("a", ()) if step.operation == STORE]
        own = cluster.hosts["a"]
        names = [change.text.split()[2] for step in steps for change in step.changes]
        return names, cards_awaiting_vfs(own), firmware_vf_limit(own, own.survey.ports[0])

    eth = {"LINK_TYPE_P1": "ETH(2)"}
    assert stored(host(eth, link_layer="Ethernet")) == (["SRIOV_EN:", "NUM_OF_VFS:"], {PCI}, 0)
    enough = host(eth | {"SRIOV_EN": ON, "NUM_OF_VFS": "64"}, link_layer="Ethernet")
    assert stored(enough) == stored(enough, others="default") == ([], set(), 64)


def test_somebody_elses_pending_setting_is_reported_and_holds_only_that_hosts_change():
    foreign = host(stored={"SRIOV_EN": ON})
    assert [(each.code, each.severity) for each in findings_of(foreign)] == [("foreign-setting-pending", "warning")]
    plan = plan_of({"a": foreign, "b": host()}, variables({"NUM_VF_MSIX": 7}))
    assert (refusals(plan), list(plan.steps["firmware"])) == ({"a": ["foreign-setting-pending"]}, ["b"])
    assert lines(plan_of({"a": foreign}, variables({"NUM_VF_MSIX": 7}, {"rdma_activation_foreign_settings": "allow"})))


@pytest.mark.parametrize(("mode", "foreign"), [(None, ["LINK_TYPE_P1"]), ("ib", ["LINK_TYPE_P1"]), ("eth", [])])
def test_a_pending_port_mode_is_somebody_elses_unless_the_inventory_asks_for_it(mode, foreign):
    survey = host(stored={"LINK_TYPE_P1": "ETH(2)"}).survey()
    found = foreign_settings(survey.cards[0], CARD_FACTS.of(survey), survey.ports, [PortRequest(mode=mode)])
    assert list(found) == foreign


def test_a_pending_setting_that_the_inventory_names_is_taken_over_or_withdrawn():
    foreign = host(stored={"SRIOV_EN": ON})
    assert [line.split()[0] for line in lines(plan_of({"a": foreign}, variables({"SRIOV_EN": True})))] == [
        "take",
        "reset",
    ]
    assert written(foreign, variables({"SRIOV_EN": False})) == ["SRIOV_EN=false"]


def test_what_a_killed_run_wrote_and_nobody_wants_now_is_put_back():
    assert written(host(stored={"SRIOV_EN": ON}, undo={"SRIOV_EN": 0}), variables({"NUM_VF_MSIX": 11})) == [
        "SRIOV_EN=0"
    ]


def test_a_killed_runs_setting_that_runs_by_now_is_put_back_only_if_that_is_safe():
    booting = host({"EXP_ROM_UEFI_x86_ENABLE": ON}, undo={"EXP_ROM_UEFI_x86_ENABLE": 0})
    assert refusals(plan_of({"a": booting}, variables({"NUM_VF_MSIX": 11}))) == {"a": ["card-setting-dangerous"]}


@pytest.mark.parametrize(("policy", "refused"), [("refuse", {"a": ["foreign-setting-pending"]}), ("allow", {})])
def test_check_mode_foresees_that_a_foreign_setting_stops_another_changes_reset(policy, refused):
    given = {"rdma_ports": {"mode": "eth"}, "rdma_activation": "reset", "rdma_activation_foreign_settings": policy}
    cluster = make_rack({"a": host(stored={"SRIOV_EN": ON})}, given, check_mode=True)
    assert refusals(make_plan(cluster)) == refused


def test_under_manual_activation_the_rest_wait_until_the_canary_runs_the_setting():
    given, seven = variables({"NUM_VF_MSIX": 7}, {"rdma_activation": "manual"}), {"NUM_VF_MSIX": "7"}
    staged, running = host(stored=seven, own={"NUM_VF_MSIX": 7}), host(seven, own={"NUM_VF_MSIX": 7})
    for canary in host(), staged:
        assert refusals(plan_of({"a": canary, "b": host()}, given)) == {"b": ["rollout-held"]}
    assert [each.code for each in findings_of(staged, **given)] == ["firmware-pending-reset"]
    plan = plan_of({"a": running, "b": host()}, given)
    assert (plan.batches["firmware"], plan.findings) == ([["a"], ["b"]], {})


def test_a_card_that_tells_no_current_value_has_loaded_a_setting_only_after_a_boot():
    given, old = variables({"NUM_VF_MSIX": 7}, {"rdma_activation": "reboot"}), {"titles": "Next Boot"}
    assert lines(plan_of({"a": host(**old)}, given))[-1] == f"reboot for {PCI} to load NUM_VF_MSIX=7"
    stored = old | {"stored": {"NUM_VF_MSIX": "7"}, "own": {"NUM_VF_MSIX": 7}}
    assert [each.code for each in findings_of(host(**stored), **given)] == ["firmware-pending-reset"]
    assert findings_of(host(**stored, boot="later"), **given) == []


def test_the_card_that_differs_from_similar_ones_is_named_unless_the_inventory_says_so():
    tuned = {"NUM_VF_MSIX": "7"}
    builders = {"a": host(tuned), "b": host(tuned), "c": host({"SRIOV_EN": ON})}
    found = rack_findings(builders)
    assert (found["a"], found["b"], [each.code for each in found["c"]]) == ([], [], ["card-settings-differ"])
    assert found["c"][0].seen.endswith("NUM_VF_MSIX is at its default; SRIOV_EN is True(1)")
    assert rack_findings(builders, host_variables={"c": variables({"NUM_VF_MSIX": 11, "SRIOV_EN": 1})})["c"] == []


def test_init_writes_the_settings_that_are_not_at_their_default_and_they_change_nothing():
    tuned = {"NUM_VF_MSIX": "7", "PCI_WR_ORDERING": "force_relax(1)", "EXP_ROM_UEFI_x86_ENABLE": ON}
    cluster = make_rack({"a": host(tuned), "b": host(tuned), "c": host()}, goal="validate")
    starter = describe(cluster)
    files = starter_files(starter, {name: {} for name in "abc"}, {})
    assert all(text in files["group_vars/all.yml"] for text in (CX6.psid, "NUM_VF_MSIX: 7", "force_relax(1)"))
    assert "c:\n      rdma_card_settings: []" in files["hosts.yml"]
    plan = provision_plan(described_cluster(cluster, starter))
    assert (plan.steps.keys() & {CHECK, "firmware"}, plan.findings) == (set(), {})


@pytest.mark.skipif(not Path(DATABASE).exists(), reason="needs mstflint")
def test_the_gates_and_the_settings_of_a_function_are_those_of_the_tools_own_database():
    query = (
        "select p.mlxconfig_name, tlv_name, p.name, dependency, class from params p join tlvs t on t.name = tlv_name"
    )
    rows = [row for row in sqlite3.connect(f"file:{DATABASE}?immutable=1", uri=True).execute(query) if row[0]]
    names = {f"${record}.{field}": name for name, record, field, _, _ in rows}
    for name, _, _, dependency, kind in rows:
        tests = re.findall(r"(\$\w+\.\w+)\s*([=!]=\s*\d+)", dependency or "")
        gates = [(names[field], test.replace(" ", "") != "==0") for field, test in tests if field in names]
        assert (gate_of(name), is_per_function(name)) == (next(iter(gates), None), kind == 3), name


@pytest.mark.parametrize("value", [True, False])
@pytest.mark.parametrize(
    ("check_mode", "unnamed", "policy"),
    [(True, {}, "allow"), (False, {}, "refuse"), (True, {"ADVANCED_PCI_SETTINGS": ON}, "refuse")],
)
def test_check_mode_does_not_refuse_a_reset_for_a_pending_setting_that_is_named(value, check_mode, unnamed, policy):
    given = variables({"SRIOV_EN": value}, {"rdma_ports": {"mode": "eth"}})
    plan = plan_of({"a": host(stored={"SRIOV_EN": ON, **unnamed})}, given, check_mode=check_mode)
    [reset] = [step for step in plan.steps["firmware"]["a"] if step.operation.module == "activate"]
    assert reset.args.foreign_settings == policy


def test_a_reset_for_settings_may_load_no_firmware_unless_that_is_allowed():
    def kept(**more):
        steps = plan_of({"a": host()}, variables({"NUM_VF_MSIX": 7}, more)).steps["firmware"]["a"]
        return [step.args.keep_firmware for step in steps if step.operation.module == "activate" and step.changes]

    assert (kept(), kept(rdma_activation_foreign_settings="allow")) == ([[PCI]], [None])


@pytest.mark.parametrize("allowed", [[], [PCI]])
def test_settings_are_stored_on_a_multi_host_card_only_with_consent(allowed):
    shared = ("/sys/class/infiniband/mlx5_0/sys_image_guid", "0002:c903:0000:7777")
    given = variables({"NUM_VF_MSIX": 7}, {"rdma_activation": "manual", "rdma_activation_reset_shared": allowed})
    plan = plan_of({"a": host().text(*shared), "b": host().text(*shared)}, given)
    assert ("reset-card-shared" in refusals(plan).get("a", ()), bool(lines(plan))) == (not allowed, bool(allowed))
