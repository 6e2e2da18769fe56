"""What the rules say of a card, and the order of a rollout, from surveys alone."""

import itertools
import json
import shutil

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.base.operations import Nothing, Operation
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.mlx4_files import (
    MODPROBE_FILE,
    RED_HAT_FILE,
    VENDOR_FILE,
    Mlx4File,
)
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.port_mode import persistence
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.notes import Note, note_path, write_note
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware.canary import firmware_key
from support.firmware import CX5, CX6, JOURNALS, flint_query, new_images
from support.hosts import HostBuilder, healthy
from support.racks import codes_of, findings_of, make_rack
from support.rollouts import plan_rollout

pytestmark = pytest.mark.skipif(not shutil.which("mstflint"), reason="needs mstflint")

PCI = "0000:41:00.0"
BEFORE = {"version": CX6.old, "running": None, "psid": CX6.psid, "guids": ["10"], "macs": [], "secure": False}
HAD_LINK = [{"connector": 1, "link_layer": "InfiniBand", "active": True}]
CHANGE = firmware_key(CX6.psid, CX6.new)
GUIDS = itertools.count(0x0002C90300010000, 0x10)
PROBED = {"match": {"pci": PCI, "port": 1}, "min_rate": 200}
ADDRESS = ("/sys/class/infiniband/mlx5_0/ports/1/gids/2", "0000:0000:0000:0000:0000:ffff:c000:0201")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / ".cache"))
        yield {"rdma_firmware_images": new_images(folder, CX6), "rdma_activation": "reset"}


def host(flash=CX6.old, running=None, psid=CX6.psid, journal=None, guid=None, **port):
    running = running or flash
    guid = guid or next(GUIDS)
    builder = healthy(firmware=running, psid=psid, guid=guid + 1, **port)
    builder.output("flint", flint_query(flash, running, psid, guid), PCI)
    if journal is not None:
        blank = {"format": 1, "links": [], "attempts": [], "burn": None, "switched_mode": False, "unsettled": False}
        builder.text(f"{JOURNALS}/{PCI}.json", json.dumps(blank | journal))
    return builder


def with_modes(builder, current, next_boot):
    rows = f"  LINK_TYPE_P1  IB(1)  {current}  {next_boot}\n" if current else ""
    return builder.output("mstconfig", f"Configurations:  Default  Current  Next Boot\n{rows}", PCI)


def plan_of(builders, variables, **options):
    plan = Plan()
    plan_rollout(make_rack(builders, variables, **options), plan)
    return plan


def note(folder, **fields):
    path = note_path(folder, CHANGE)
    path.parent.mkdir(parents=True)
    path.write_text(Note.model_construct(**fields).model_dump_json())


def acting(plan):
    return list(plan.steps.get("firmware", ()))


def held(plan):
    return {name: [(each.code, each.severity) for each in found] for name, found in plan.findings.items()}


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ({"flash": CX6.new}, []),
        ({"flash": CX6.old}, ["firmware-outdated"]),
        ({"flash": "20.4.9999"}, ["firmware-outdated"]),
        ({"flash": "20.100.1"}, ["firmware-downgrade-refused"]),
        ({"flash": CX6.new, "running": CX6.old}, ["firmware-pending-reset"]),
        ({"psid": "DEL0000000013"}, ["psid-mismatch"]),
        ({"psid": CX5.psid, "flash": CX5.old}, ["firmware-image-missing"]),
    ],
)
def test_a_card_against_its_image(site, card, expected):
    assert codes_of(host(**card), **site) == expected


@pytest.mark.parametrize(
    ("said", "lockdown", "code"),
    [
        ("write counter to semaphore: Permission denied\n-E- Failed to open the device", True, "kernel-lockdown"),
        ("-E- Failed to identify the device", False, "fw-tool-failed"),
        ("-E- Can not obtain Flash semaphore", False, "flash-locked"),
        ("-E- Cannot open Device: X. Operation not supported. MFE_CR_ERROR", False, "fw-tool-outdated"),
        ("-E- Failed to query Device: X. No valid image found", False, "firmware-not-booting"),
    ],
)
def test_each_error_of_the_tool_has_its_own_finding(site, said, lockdown, code):
    builder = host().output("flint", said, PCI, status=1)
    builder.text("/sys/kernel/security/lockdown", "none [integrity]" if lockdown else "[none] integrity")
    assert codes_of(builder, **site) == [code]


def test_a_tool_that_cannot_read_a_card_which_runs_its_image_is_no_fault(site):
    assert codes_of(host(CX6.new).output("flint", "-E- Failed to identify the device", PCI, status=1), **site) == []


def test_a_tool_that_has_dropped_an_old_card(site):
    builder = HostBuilder().card(pci_id="15b3:673c", driver="mlx4_core").port("mlx4_0", firmware="2.9.1000").stack()
    builder.output("flint", "-E- Cannot open Device: X. Operation not supported. MFE_CR_ERROR", PCI, status=1)
    assert codes_of(builder, **site) == ["fw-tool-unsupported"]


@pytest.mark.parametrize(
    ("layer", "current", "next_boot", "expected"),
    [
        ("InfiniBand", "IB(1)", "IB(1)", set()),
        ("InfiniBand", None, None, set()),
        ("InfiniBand", "IB(1)", "ETH(2)", {"port-mode-not-persistent", "firmware-pending-reset"}),
        ("Ethernet", "ETH(2)", "ETH(2)", {"port-mode-mismatch"}),
        ("Ethernet", "ETH(2)", "IB(1)", {"firmware-pending-reset"}),
        ("Ethernet", None, None, {"port-mode-unsupported"}),
    ],
)
def test_a_port_that_should_be_infiniband(layer, current, next_boot, expected):
    found = findings_of(with_modes(host(link_layer=layer), current, next_boot), rdma_ports={"mode": "ib"})
    assert {each.code for each in found if each.code.startswith(("port-mode", "firmware"))} == expected


def test_a_converged_cluster_has_no_plan(site):
    builders = {f"node{number}": with_modes(host(CX6.new, journal={}), "IB(1)", "IB(1)") for number in range(3)}
    plan = plan_of(builders, {**site, "rdma_ports": {"mode": "ib"}})
    assert (plan.steps, plan.findings, plan.notes, plan.batches_of("firmware")) == ({}, {}, {}, [])


def test_the_canary_has_a_link_and_the_master_goes_last(site):
    builders = {"master": host(lid=1), "dark": host(state="DOWN"), **{name: host() for name in "abcd"}}
    plan = plan_of(builders, {**site, "rdma_activation_batch": 3})
    assert plan.batches["firmware"] == [["a"], ["b", "c", "d"], ["dark"], ["master"]]
    assert list(plan.steps["firmware"]) == ["a"]


def test_only_the_image_to_burn_is_sent(site, tmp_path):
    variables = {**site, "rdma_firmware_images": new_images(tmp_path, CX5, CX6)}
    (sent,) = plan_of({"a": host()}, variables).steps["firmware"]["a"][0].args.images
    assert CX6.psid in sent.path
    steps = plan_of({"a": host(CX6.new, CX6.old)}, variables).steps["firmware"]["a"]
    assert [step.operation.module for step in steps] == ["activate", "probe"]


def test_a_roce_port_is_probed_only_if_it_had_an_address(site):
    def probe(before):
        after = host(CX6.new, link_layer="Ethernet").survey()
        return plan_of({"a": before}, site).steps["firmware"]["a"][-1].probe(after)

    assert probe(host(link_layer="Ethernet")) is probe(host()) is None
    assert probe(host(link_layer="Ethernet").text(*ADDRESS)).args.ports == [PROBED]


def test_a_roce_port_is_probed_on_the_network_that_the_inventory_names(site):
    builder, variables = host(link_layer="Ethernet").text(*ADDRESS), {**site, "rdma_ports": {"network": "192.0.2.0/24"}}
    probe = plan_of({"a": builder}, variables).steps["firmware"]["a"][-1].probe(builder.survey())
    assert probe.args.ports == [PROBED | {"network": "192.0.2.0/24"}]


def test_the_rollout_probes_as_the_sites_user_and_with_its_timeout(site):
    variables = {**site, "rdma_probe_user": "slurm", "rdma_probe_timeout": 90}
    options = plan_of({"a": host()}, variables).steps["firmware"]["a"][-1].probe(host(CX6.new).survey()).args
    assert (options.user, options.timeout) == ("slurm", 90)


def test_with_manual_activation_the_rest_wait_until_the_canary_runs_it(site):
    manual = {**site, "rdma_activation": "manual"}
    for canary in (host(), host(CX6.new, CX6.old, journal={})):
        assert held(plan_of({"a": canary, "b": host()}, manual)) == {"b": [("rollout-held", "warning")]}
    plan = plan_of({"a": host(CX6.new, journal={}), "b": host()}, manual)
    assert (plan.batches["firmware"], plan.findings) == ([["a"], ["b"]], {})
    assert [step.operation.module for step in plan.steps["firmware"]["a"]] == ["probe"]
    assert plan_of({"a": host(), "b": host()}, {**manual, "rdma_activation_canary": "skip"}).findings == {}


def test_a_canary_that_lost_its_link_in_an_earlier_run_still_holds_the_rest(site):
    canary = host(CX6.new, state="DOWN", journal={"links": HAD_LINK, "unsettled": True})
    assert codes_of(canary, **site) == ["activation-lost-link"]
    plan = plan_of({"a": canary, "b": host()}, site)
    assert (acting(plan), held(plan)) == (
        [],
        {"a": [("activation-lost-link", "error")], "b": [("rollout-held", "warning")]},
    )


@pytest.mark.parametrize("module", ["probe", "drivers", "task"])
def test_an_earlier_canary_that_fails_its_probe_or_cannot_take_it_holds_the_rest(site, module):
    failure = StepResult(
        "firmware", Operation(module, Nothing, Nothing), Nothing(), [], [Finding("step-failed", "host", "", "", "")]
    )
    plan = plan_of({"a": host(CX6.new, journal={}), "b": host()}, site, results={"a": [failure]})
    assert (acting(plan), held(plan)) == ([], {"b": [("rollout-held", "warning")]})


def test_a_canary_that_lost_its_roce_address_is_probed_again_in_the_next_run(site, tmp_path):
    first = plan_of({"a": host(link_layer="Ethernet").text(*ADDRESS), "b": host()}, site, folder=tmp_path)
    ((path, mark),) = first.steps["firmware-marks"]["a"][0].notes.items()
    write_note(path, mark)
    canary = host(CX6.new, link_layer="Ethernet", journal={})
    (proof,) = plan_of({"a": canary, "b": host()}, site, folder=tmp_path).steps["firmware"]["a"]
    assert proof.probe(canary.survey()).args.ports == [PROBED]


def test_a_journal_from_a_newer_release_keeps_its_card_as_it_is(site):
    builder = with_modes(host(journal={"format": 2}), "IB(1)", "IB(1)")
    plan = plan_of({"a": builder}, {**site, "rdma_ports": {"mode": "eth"}})
    assert (plan.steps, set(held(plan)["a"])) == ({}, {("step-failed", "error")})
    assert "newer Linkup" in findings_of(builder)[0].seen


def test_a_canarys_note_from_a_newer_release_holds_the_rest(site, tmp_path):
    note(tmp_path, format=2, canary="a")
    plan = plan_of({"a": None, "b": host()}, site, folder=tmp_path)
    assert (acting(plan), held(plan)) == ([], {"b": [("rollout-held", "error")]})
    assert "newer Linkup" in plan.findings["b"][0].seen


def test_a_canary_that_is_dead_or_left_out_is_not_replaced(site, tmp_path):
    note(tmp_path, canary="a")
    plan = plan_of({"a": None, "b": host()}, site, folder=tmp_path)
    assert (acting(plan), held(plan)) == ([], {"b": [("rollout-held", "warning"), ("canary-absent", "warning")]})


def test_a_canary_that_was_rolled_back_is_not_replaced_but_may_try_again(site, tmp_path):
    note(tmp_path, canary="b")
    burn = {"before": BEFORE, "psid": CX6.psid, "version": CX6.old, "started": "", "backup": None}
    builders = {"a": host(), "b": host(journal={"burn": burn})}
    plan = plan_of(builders, site, folder=tmp_path, host_variables={"b": {"rdma_firmware_images": []}})
    assert (acting(plan), held(plan)) == ([], {"a": [("rollout-held", "warning")]})
    assert plan_of(builders, site, folder=tmp_path).batches["firmware"] == [["b"], ["a"]]


def test_a_reboot_that_did_not_load_the_firmware_is_not_planned_again(site):
    attempt = {"method": "reboot", "boot_id": "earlier", "changes": [f"firmware {CX6.new}"]}
    stuck, variables = host(CX6.new, CX6.old, journal={"attempts": [attempt]}), {**site, "rdma_activation": "reboot"}
    assert plan_of({"a": stuck}, variables).steps == {}
    assert codes_of(stuck, **variables) == ["activation-not-applied"]


def test_a_canary_that_discarded_its_mode_proves_nothing():
    def batches(layer, mode, attempts):
        canary = with_modes(host(link_layer=layer, journal={"switched_mode": True, "attempts": attempts}), mode, mode)
        builders = {"a": canary, "b": with_modes(host(), "IB(1)", "IB(1)")}
        variables = {"rdma_ports": {"mode": "eth"}, "rdma_activation": "reset"}
        return plan_of(builders, variables, host_variables={"a": {"rdma_ports": []}}).batches_of("firmware")

    assert batches("Ethernet", "ETH(2)", []) == [["a"], ["b"]]
    assert batches("InfiniBand", "IB(1)", [{"method": "reset", "boot_id": None, "changes": ["eth on port 1"]}]) == []


def test_a_burn_that_an_earlier_run_left_going_is_waited_for(site):
    burn = {"before": BEFORE, "psid": CX6.psid, "version": CX6.new, "started": "2026-01-02T03:04:05Z", "backup": None}
    builder = host(journal={"burn": burn}).output("flint", "-E- Can not obtain Flash semaphore", PCI, status=1)
    assert held(plan_of({"a": builder}, site)) == {"a": [("flash-locked", "error")]}
    plan = plan_of({"0": host(), "a": builder.entry(f"{JOURNALS}/{PCI}.image.bin")}, site)
    assert {name: steps[0].operation.module for name, steps in plan.steps["firmware"].items()} == {"a": "firmware"}


def bluefield():
    return host().text(f"/sys/bus/pci/devices/{PCI}/device", "0xa2dc\n")


@pytest.mark.parametrize(
    "hosts", [lambda: {"a": bluefield()}, lambda: {name: host(guid=0x0002C90300000010) for name in "ab"}]
)
def test_a_bluefield_or_a_card_that_another_host_shares_is_reset_only_if_it_is_named(site, hosts):
    def restart(**variables):
        plan = plan_of(hosts(), site | variables)
        lines = [
            line for step in plan.steps["firmware"]["a"] if step.operation.module == "activate" for line in step.changes
        ]
        return [line.action for line in lines], held(plan).get("a")

    assert restart() == restart(rdma_activation_reset_shared="42:00.0") == ([], [("reset-card-shared", "error")])
    assert restart(rdma_activation_reset_shared="41:00.0") == (["reset"], None)
    assert restart(rdma_activation="reboot") == (["reboot"], None)


def test_the_two_addresses_of_a_socket_direct_card_are_one_burn(site):
    def burned(guid):
        builder = host(guid=0x0002C90300000010).card("0000:81:00.0").port("mlx5_1", guid=0x21, firmware=CX6.old).stack()
        builder.output("flint", flint_query(CX6.old, CX6.old, CX6.psid, guid), "0000:81:00.0")
        return plan_of({"a": builder}, site).steps["firmware"]["a"][0].args.cards

    assert burned(0x0002C90300000010) == [PCI]
    assert burned(0x0002C90300000020) == [PCI, "0000:81:00.0"]


def mlx4(mode="ib", state="ACTIVE", file=None):
    layer = {"ib": "InfiniBand", "eth": "Ethernet"}[mode]
    builder = HostBuilder().card(pci_id="15b3:1003", driver="mlx4_core", mlx4_port1=mode)
    builder.port("mlx4_0", guid=next(GUIDS), state=state, link_layer=layer, psid="MT_1090120019").stack()
    if file:
        builder.text(MODPROBE_FILE, persistence.file_change(Mlx4File(), {PCI: [file]}, []).after)
        blank = {"format": 1, "links": [], "attempts": [], "burn": None, "switched_mode": True, "unsettled": False}
        builder.text(f"{JOURNALS}/{PCI}.json", json.dumps(blank))
    return builder


def test_under_manual_activation_only_the_canary_gets_an_mlx4_mode_for_its_next_boot(tmp_path):
    """Any reboot would load it, and take the link of each host that has it."""
    eth, waiting = {"rdma_ports": {"mode": "eth"}}, {"b": [("rollout-held", "warning")]}
    first = plan_of({"a": mlx4(), "b": mlx4()}, eth, folder=tmp_path)
    assert (acting(first), held(first)) == (["a"], waiting)
    ((path, mark),) = first.steps["firmware-marks"]["a"][0].notes.items()
    write_note(path, mark)
    not_rebooted = plan_of({"a": mlx4(file="eth"), "b": mlx4()}, eth, folder=tmp_path)
    assert (acting(not_rebooted), held(not_rebooted)) == ([], waiting)
    no_link = plan_of({"a": mlx4("eth", "DOWN", file="eth"), "b": mlx4()}, eth, folder=tmp_path)
    assert (acting(no_link), held(no_link)) == ([], waiting)
    rebooted = plan_of({"a": mlx4("eth", file="eth"), "b": mlx4()}, eth, folder=tmp_path)
    assert (rebooted.batches["firmware"], rebooted.findings) == ([["a"], ["b"]], {})


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            RED_HAT_FILE,
            "# mine\r\n41:00.0 ib ib\r\n0000:42:00.0 ib",
            f"# mine\n{PCI} ib eth\n0000:42:00.0 ib\n",
        ),
        (VENDOR_FILE, None, f"/sbin/connectx_port_config -d {PCI} -c ib,eth\n"),
    ],
)
def test_the_file_of_the_stack_keeps_the_lines_of_other_cards(path, before, after):
    assert persistence.file_change(Mlx4File(path, before), {PCI: ["ib", "eth"]}, []).after == after
    assert persistence.file_change(Mlx4File(path, after), {PCI: ["ib", "eth"]}, []) is None


def test_an_address_without_its_domain_is_a_card_of_domain_0():
    before = Mlx4File(RED_HAT_FILE, "41:00.0 eth\n")
    assert persistence.file_change(before, {"0001:41:00.0": ["ib"]}, []).after == "41:00.0 eth\n0001:41:00.0 ib\n"


def test_a_module_parameter_is_not_written_where_it_would_change_another_card():
    with pytest.raises(persistence.CannotPersist):
        persistence.file_change(Mlx4File(), {PCI: ["eth", "eth"]}, ["0000:42:00.0"])
