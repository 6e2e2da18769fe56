"""Card settings through the real mstconfig and mstfwreset, on an emulated ConnectX-6."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.transport import unpack_evidence
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.cards import CARD_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.survey import TABLE, read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import survey_step
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.script import capture_script
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.transcript import read_transcript
from lab.rack import CardSpec, HostSpec
from support.firmware import JOURNALS, codes, kill_module_at
from support.fresh_rack import codes_by_host

RESET = {"activation": "reset", "wait": 10}
GATED = {"ADVANCED_PCI_SETTINGS": True, "max_acc_out_read": "0x2c"}
STORED = {"ADVANCED_PCI_SETTINGS": 1, "MAX_ACC_OUT_READ": 44}

pytestmark = pytest.mark.quick


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack([HostSpec("node01", [CardSpec()]), HostSpec("dual", [CardSpec(ports=2)])])


@pytest.fixture
def card(rack):
    rack["node01"].run(f"rm -rf {JOURNALS}")
    card = rack["node01"].cards[0]
    card.set(settings={}, next_settings={}, refused_settings=[], forgets=False, faults={}, log=[], accesses=[])
    return card


def store(rack, settings, check=False, host="node01", **entry):
    return rack.module(host, "card_settings", {"cards": [{"settings": settings, **entry}]}, check=check)


def test_settings_of_each_kind_are_checked_stored_loaded_by_one_reset_and_then_left_alone(rack):
    card = rack["dual"].cards[0]
    settings = GATED | {
        "KEEP_IB_LINK_UP": "True(1)",
        "PCI_WR_ORDERING": "FORCE_RELAX",
        "HOST_CHAINING_DESCRIPTORS[2..3]": 12,
    }
    expected = STORED | {"KEEP_IB_LINK_UP_P1": 1, "KEEP_IB_LINK_UP_P2": 1, "PCI_WR_ORDERING": 1, "PCI_WR_ORDERING@1": 1}
    expected |= {"HOST_CHAINING_DESCRIPTORS[2]": 12, "HOST_CHAINING_DESCRIPTORS[3]": 12}
    checked = store(rack, settings, check=True, host="dual")
    assert (codes(checked), checked["changed"], card.log) == ([], True, [])
    stored = store(rack, settings, host="dual")
    assert (codes(stored), stored["changes"], stored["pending"]) == ([], checked["changes"], [card.pci])
    assert (card.next_settings, card.settings) == (expected, {})
    assert codes(rack.module("dual", "activate", RESET)) == []
    assert (card.settings, card.count("reset")) == (expected, 1)
    card.set(log=[])
    again = store(rack, settings, host="dual")
    assert (codes(again), again["changed"], again["pending"], card.log) == ([], False, [], [])


def test_others_default_clears_a_setting_before_it_closes_its_gate(rack, card):
    before = STORED | {"NUM_VF_MSIX": 7, "PCI_WR_ORDERING": 1}
    card.set(settings=before, next_settings=before | {"KEEP_IB_LINK_UP_P1": 1})
    assert codes(store(rack, {"NUM_VF_MSIX": 7}, others="default")) == []
    assert card.next_settings == {"NUM_VF_MSIX": 7}


def test_a_bad_value_is_named_with_its_choices_and_nothing_is_written(rack, card):
    result = store(rack, {"SRIOV_EN": True, "PCI_WR_ORDERING": "relaxed", "NUM_VF_MSIX": 70000})
    assert (codes(result), card.log) == (["card-setting-invalid"] * 2, [])
    assert "force_relax, per_mkey" in result["findings"][0]["fix"]
    assert "bits" in result["findings"][1]["seen"]


@pytest.mark.parametrize(
    ("settings", "refused"),
    [({"NUM_OF_VFS": 200, "SRIOV_EN": 1}, []), (GATED | {"KEEP_IB_LINK_UP": 1, "SRIOV_EN": 1}, ["MAX_ACC_OUT_READ"])],
    ids=["above the limit", "after other records"],
)
def test_a_setting_that_the_card_refuses_leaves_nothing_pending(rack, card, settings, refused):
    card.set(refused_settings=refused)
    result = store(rack, settings, allow="NUM_OF_VFS")
    assert (codes(result), result["changed"], card.next_settings) == (["card-setting-failed"], False, {})


@pytest.mark.parametrize("step", ["before-set", "after-set"])
def test_a_run_that_is_killed_while_it_writes_is_not_loaded_and_the_next_finishes_it(rack, card, step):
    host = rack["node01"]
    kill_module_at(rack, host, step, "card_settings", {"cards": [{"settings": GATED}]})
    card.set(faults={})
    half_done = rack.module(host, "activate", {"activation": "reboot", "reason": "a new kernel"})
    assert (codes(half_done), card.next_settings) == (["foreign-setting-pending"], {"ADVANCED_PCI_SETTINGS": 1})
    assert (codes(store(rack, GATED)), card.next_settings) == ([], STORED)


@pytest.mark.parametrize("step", ["before-set", "after-set"])
def test_a_tool_that_is_killed_leaves_all_or_nothing(rack, card, step):
    card.set(faults={step: "die"})
    assert (codes(store(rack, GATED)), card.next_settings) == (["card-setting-failed"], {})


@pytest.mark.parametrize("step", ["before-reset", "after-reset"])
def test_a_run_that_is_killed_in_the_reset_is_finished_with_no_second_one(rack, card, step):
    host = rack["node01"]
    store(rack, {"NUM_VF_MSIX": 7})
    kill_module_at(rack, host, step, "activate", RESET)
    card.set(faults={})
    result = rack.module(host, "activate", RESET)
    assert (codes(result), card.settings, card.count("reset")) == ([], {"NUM_VF_MSIX": 7}, 1)


def test_somebody_elses_pending_element_is_not_loaded_in_passing(rack, card):
    card.set(next_settings={"HOST_CHAINING_DESCRIPTORS[1]": 3})
    store(rack, {"NUM_VF_MSIX": 7})
    refused = rack.module("node01", "activate", RESET)
    assert (codes(refused), card.count("reset")) == (["foreign-setting-pending"], 0)
    assert "HOST_CHAINING_DESCRIPTORS[1] 0 -> 3" in refused["findings"][0]["seen"]
    assert codes(rack.module("node01", "activate", RESET | {"foreign_settings": "allow"})) == []
    assert card.settings == {"HOST_CHAINING_DESCRIPTORS[1]": 3, "NUM_VF_MSIX": 7}


def test_a_setting_that_the_card_discards_in_the_reset_is_reported(rack, card):
    card.set(forgets=True)
    store(rack, {"NUM_VF_MSIX": 7})
    assert codes(rack.module("node01", "activate", RESET)) == ["activation-not-applied"]


def test_the_tools_are_not_run_again_until_something_has_changed_or_a_run_only_looks(rack, card):
    def surveyed(reuse):
        card.set(accesses=[])
        result = rack.module(
            "node01", "evidence", survey_step(["firmware", "card_settings"], {}, reuse=reuse).args._asdict()
        )
        state = CARD_FACTS.of(read_survey(unpack_evidence(result["evidence"]))).cards[card.pci]
        return state.setting("NUM_VF_MSIX").current, bool(state.flash), bool(card.accesses)

    assert [surveyed(reuse=True), surveyed(reuse=True)] == [("11", True, True), ("11", True, False)]
    card.set(settings={"NUM_VF_MSIX": 7}, next_settings={"NUM_VF_MSIX": 7})
    assert [surveyed(reuse=False), surveyed(reuse=True)] == [("7", True, True), ("7", True, False)]
    card.set(settings={"NUM_VF_MSIX": 9}, next_settings={"NUM_VF_MSIX": 9})
    rack["node01"].run("modprobe -r mlx5_ib && modprobe mlx5_ib")
    assert surveyed(reuse=True) == ("9", True, True)


def test_a_capture_keeps_the_settings_with_their_elements(rack, card):
    card.set(next_settings={"HOST_CHAINING_DESCRIPTORS[1]": 3})
    printed = rack["node01"].run(["sh"], stdin=capture_script(TABLE, ["card_settings"], "MARK")).stdout
    state = CARD_FACTS.of(read_survey(read_transcript(printed, "MARK", TABLE))).cards[card.pci]
    assert (list(state.changed_settings), state.setting("NUM_VF_MSIX").current) == (
        ["HOST_CHAINING_DESCRIPTORS[1]"],
        "11",
    )


def provision(rack, settings, *options):
    variables = {"rdma_card_settings": {"settings": settings}, "rdma_activation": "reset", "rdma_activation_wait": 1}
    rack.write_inventory(
        variables | {"rdma_report_json": rack.inventory.with_name("report.json"), "rdma_probe_wait": 0}
    )
    return rack.playbook("linkup.rdma.provision", "--tags", "firmware", *options)


def test_a_setting_that_takes_the_link_down_stops_at_its_canary(make_rack):
    rack = make_rack(
        [HostSpec(name, [CardSpec(bad_settings={"MAX_ACC_OUT_READ": 44})]) for name in ("node01", "node02")]
    )
    assert provision(rack, GATED).returncode != 0
    found = codes_by_host(rack)
    assert ("activation-lost-link" in found["node01"], "rollout-held" in found["node02"]) == (True, True)
    assert (rack["node01"].cards[0].settings, rack["node02"].cards[0].log) == (STORED, [])


@pytest.mark.slow
def test_a_cluster_is_checked_first_then_converges_and_then_runs_no_tool(make_rack):
    rack = make_rack(2)
    cards = [host.cards[0] for host in rack]
    refused = provision(rack, GATED | {"PCI_WR_ORDERING": "relax"}, "--check")
    assert (refused.returncode != 0, "force_relax" in refused.stdout) == (True, True)
    planned = provision(rack, GATED, "--check").stdout
    assert "default False(0), current False(0), next boot False(0), wanted true" in " ".join(planned.split())
    assert [card.log for card in cards] == [[], []]
    run = provision(rack, GATED)
    assert [(card.settings, card.count("reset")) for card in cards] == [(STORED, 1)] * 2, run.stdout
    for card in cards:
        card.set(accesses=[])
    run = provision(rack, GATED)
    assert [card.accesses for card in cards] == [[], []], run.stdout
