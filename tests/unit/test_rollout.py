"""One rule for firmware, port modes and reboots: until a canary is proven, no second host is put at risk."""

import shutil
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.build import build_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.holds import failing_the_run
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.rules import check_groups
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.planning import plan_lines
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.activation import plan as planner
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe import canary as crossing
from lab.images import write_image
from support.firmware import CX6
from support.hosts import KERNEL
from support.kernels import NEXT
from support.racks import make_inventory
from support.rollouts import HARMS, PCI, Played, Site

pytestmark = pytest.mark.skipif(not shutil.which("mstflint"), reason="needs mstflint")

SAMPLES = Path(__file__).parents[1] / "fixtures/firmware/format-1"
NEWER, OTHER_PSID = "20.41.1000", "MT_0000000224"
DRAINING = {"rdma_activation_drain": "out", "rdma_activation_resume": "in"}
CHANGES = {"firmware": CX6.new, "mode": "eth", "kernel": NEXT}
each_kind = pytest.mark.parametrize("kind", CHANGES)
firmware_and_kernel = pytest.mark.parametrize("kind", ["firmware", "kernel"])


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    directory = tmp_path_factory.mktemp("images")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(directory / ".cache"))
        yield {
            version: [str(write_image(directory, version, psid)) for psid in (CX6.psid, OTHER_PSID)]
            for version in (CX6.old, CX6.new, NEWER)
        }


@pytest.fixture
def kind():
    return "firmware"


@pytest.fixture
def cluster(kind, images, tmp_path):
    """Four hosts that are due for one change. `roll` runs its playbook, and `got` names the hosts that have had it."""
    cluster = Site("abcd", tmp_path, rdma_activation="reset", rdma_activation_batch=2, **DRAINING)
    cluster.variables |= {
        "firmware": {"rdma_firmware_images": images[CX6.new]},
        "mode": {"rdma_ports": {"mode": "eth"}},
    }.get(kind, {})
    if kind == "kernel":
        cluster.install_kernel(NEXT)
    cluster.roll = cluster.reboot if kind == "kernel" else cluster.provision
    cluster.got = lambda: "".join(sorted(cluster.given[CHANGES[kind]]))
    return cluster


def done(cluster, deed):
    return "".join(name for each, name in cluster.log if each == deed)


def marked(cluster):
    return "".join(name for name, machine in cluster.machines.items() if machine.marks)


@each_kind
def test_a_good_change_reaches_all_and_leaves_no_mark(cluster):
    assert cluster.roll().findings == {}
    assert (cluster.got(), done(cluster, "resume"), marked(cluster)) == ("abcd", "abcd", "")
    assert list(cluster.directory.glob(".linkup/canaries/*")) == []
    cluster.log.clear()
    assert (cluster.roll().findings, cluster.log) == ({}, [])


@firmware_and_kernel
@pytest.mark.parametrize("harm", HARMS)
def test_each_harm_fails_the_canary_alone_however_often_it_is_run(cluster, kind, harm):
    cluster.bad[CHANGES[kind]] = harm
    for _ in range(3):
        run = cluster.roll()
        assert (cluster.got(), run.failed, run.held, done(cluster, "resume")) == ("a", ["a"], list("bcd"), "")
        cluster.lose_controller()


@firmware_and_kernel
@pytest.mark.parametrize("harm", HARMS)
def test_the_canarys_own_error_says_how_to_go_back(cluster, kind, harm):
    cluster.bad[CHANGES[kind]] = harm
    error = next(iter(cluster.roll(limit="ab").findings["a"].values()))
    assert (KERNEL if kind == "kernel" else CX6.old) in error.fix


@each_kind
def test_the_waiting_hosts_are_marked_before_the_canary_is_touched(cluster):
    cluster.roll()
    assert cluster.log[:4] == [("canary_marks", name) for name in "abcd"]


@each_kind
@pytest.mark.parametrize(
    ("absence", "why"), [("off", "does not answer"), ("limit", "is not in this run"), ("gone", "left the inventory")]
)
def test_a_fresh_controller_still_waits_for_a_canary_that_is_absent(cluster, kind, absence, why):
    cluster.bad[CHANGES[kind]] = "no-link"
    cluster.roll()
    cluster.lose_controller()
    cluster["a"].off = absence == "off"
    cluster.listed = list("bcd" if absence == "gone" else "abcd")
    run = cluster.roll(limit="bcd" if absence == "limit" else None)
    held = run.findings["b"]["rollout-held"]
    # The run fails by its canary, or else by those that wait for it, although they are sound.
    failing = [name for name, own in run.findings.items() if failing_the_run(own.values())]
    assert (run.failed, failing) == ((["a"], ["a"]) if absence == "off" else ([], list("bcd")))
    assert (cluster.got(), held.seen.endswith(f"canary a: that host {why}")) == ("a", True)
    assert held.fix.endswith("-e rdma_forget_canary=a")


@each_kind
def test_the_admins_word_frees_one_more_canary_and_no_more(cluster, kind):
    cluster.bad[CHANGES[kind]] = "dead"
    cluster.roll()
    for _ in range(2):
        cluster.roll(rdma_forget_canary="a")
    assert cluster.got() == "ab"


def test_another_image_is_not_held_and_the_bad_one_is_still_remembered(cluster, images):
    cluster.bad[CX6.new] = "dead"
    cluster.roll()
    assert cluster.roll(rdma_firmware_images=images[NEWER]).held == []
    assert cluster.given[NEWER] == set("bcd")
    cluster.lose_controller()
    assert cluster.roll(rdma_firmware_downgrade="allow").held == list("bcd")


@pytest.mark.parametrize("kind", ["kernel"])
def test_another_kernel_is_not_held(cluster):
    cluster.bad[NEXT] = "dead"
    cluster.roll()
    cluster.install_kernel("6.13.0-amd64")
    assert (cluster.roll().held, cluster["d"].kernel) == ([], "6.13.0-amd64")


@pytest.mark.parametrize("kind", ["mode"])
def test_a_canary_that_is_switched_back_does_not_prove_the_mode_that_failed(cluster):
    cluster.bad["eth"] = "no-link"
    cluster.roll()
    back = cluster.roll(rdma_ports={"mode": "ib"})
    assert (back.first_plan.findings, back.findings) == ({}, {})
    cluster.roll()
    assert cluster.got() == "a"


@firmware_and_kernel
def test_a_repaired_canary_is_proven_and_resumed_and_the_rest_follow(cluster, kind):
    cluster.bad[CHANGES[kind]] = "drops-packets"
    assert build_report(cluster.roll().state, {"a": []}).hosts["a"].ports[0].proven is False
    cluster.bad.clear()
    cluster["a"].harm = None
    assert (cluster.roll().findings, cluster.got(), done(cluster, "resume"), marked(cluster)) == (
        {},
        "abcd",
        "abcd",
        "",
    )


@firmware_and_kernel
def test_a_host_that_dies_after_the_canary_holds_the_next_run_too(cluster, kind):
    restart = cluster.restart

    def kill_b(name, **options):
        restart(name, **options)
        cluster[name].harm = "dead" if name == "b" else None

    cluster.restart = kill_b
    assert "rollout-interrupted" in cluster.roll().findings["b"]
    cluster.lose_controller()
    assert (cluster.roll().held, cluster.got()) == (["d"], "abc")


def test_a_reboot_for_firmware_does_not_take_a_second_host_into_a_kernel_that_failed(cluster):
    cluster.install_kernel(NEXT)
    cluster.bad[NEXT] = "dead"
    cluster.reboot()
    assert cluster.provision(rdma_activation="reboot").held == list("bcd")
    assert cluster.provision(rdma_activation="reset").held == []
    assert cluster.given[NEXT] == {"a"}


def test_a_kernel_that_failed_in_a_reboot_for_firmware_holds_the_reboots(cluster):
    cluster.install_kernel(NEXT)
    cluster.bad[NEXT] = "dead"
    cluster.provision(rdma_activation="reboot")
    assert (cluster.reboot().held, cluster.given[NEXT]) == (list("bcd"), {"a"})


@pytest.mark.parametrize("kind", ["kernel"])
def test_a_canary_that_a_guard_refuses_is_resumed_and_hands_over(cluster):
    cluster["a"].in_use = True
    run = cluster.roll()
    assert (list(run.findings["a"]), run.held, cluster.got()) == (["reset-card-in-use"], [], "bcd")
    assert (cluster["a"].drained, marked(cluster)) == (False, "")


@pytest.mark.parametrize("kind", ["kernel"])
def test_a_canary_that_failed_before_does_not_hand_over(cluster):
    cluster.bad[NEXT] = "dead"
    cluster.roll()
    cluster["a"].kernel, cluster["a"].harm, cluster["a"].in_use = KERNEL, None, True
    assert (cluster.roll().held, cluster.got()) == (list("bcd"), "a")


@pytest.mark.parametrize("kind", ["kernel"])
def test_a_canary_that_comes_back_on_the_old_kernel_stops_the_rest(cluster):
    cluster.restart = lambda name, **_: setattr(cluster[name], "boots", 1)
    run = cluster.roll()
    assert (list(run.findings["a"]), run.held) == (["activation-not-applied"], list("bcd"))


@firmware_and_kernel
def test_a_canary_that_died_under_limit_holds_a_fresh_controller(cluster, kind):
    cluster.bad[CHANGES[kind]] = "dead"
    cluster.roll(limit="a")
    cluster.lose_controller()
    for _ in range(2):
        run = cluster.roll()
        assert (cluster.got(), run.failed, run.held) == ("a", ["a"], list("bcd"))
    assert "-e rdma_forget_canary=a" in run.findings["b"]["rollout-held"].fix


@each_kind
@pytest.mark.parametrize("word", [{"rdma_forget_canary": "a"}, {"rdma_canary": False}])
def test_a_host_that_was_dead_before_holds_nothing_once_the_admin_says_so(cluster, word):
    cluster["a"].off, cluster.host_variables = True, {"a": word}
    assert (cluster.roll().held, cluster.got()) == ([], "bcd")


@firmware_and_kernel
def test_a_dead_host_does_not_hold_a_change_that_runs_on_another(cluster):
    cluster.roll(limit="ab")
    cluster["c"].off = True
    assert (cluster.roll().held, cluster.got()) == ([], "abd")


def test_a_canary_that_died_under_limit_does_not_hold_another_image_where_the_controller_remembers(cluster, images):
    cluster.bad[CX6.new] = "dead"
    cluster.roll(limit="a")
    assert (cluster.roll(rdma_firmware_images=images[NEWER]).held, cluster.given[NEWER]) == ([], set("bcd"))


def with_resets(cluster, **resets):
    cluster.variables["rdma_activation"] = "reboot"
    cluster.install_kernel(NEXT)
    for name, machine in cluster.machines.items():
        machine.reset = resets.get(name, "works")


def test_hosts_whose_reset_is_refused_do_not_boot_a_kernel_that_has_no_canary(cluster):
    with_resets(cluster, b="refused", c="refused")
    cluster.bad[NEXT] = "dead"
    found = cluster.roll().findings
    assert (cluster.given[NEXT], cluster["d"].running) == (set(), CX6.new)
    assert f"kernel {NEXT}" in found["b"]["rollout-held"].seen
    for _ in range(2):
        cluster.roll()
        cluster.lose_controller()
    assert cluster.given[NEXT] == {"b"}


def test_hosts_whose_reset_is_refused_are_rebooted_by_the_next_run(cluster):
    with_resets(cluster, b="refused", c="refused")
    cluster.roll()
    assert (cluster.roll().findings, cluster.given[NEXT], marked(cluster)) == ({}, set("bc"), "")


@pytest.mark.parametrize(("reset", "rebooted"), [("works", ""), ("refused", "abcd")])
def test_similar_hosts_with_a_new_kernel_get_their_firmware_in_one_run(cluster, reset, rebooted):
    with_resets(cluster, **dict.fromkeys("abcd", reset))
    assert (cluster.roll().findings, cluster.given[NEXT], marked(cluster)) == ({}, set(rebooted), "")
    assert {machine.running for machine in cluster.machines.values()} == {CX6.new}


def test_a_busy_host_that_never_came_to_its_reboot_does_not_hold_the_kernel(cluster):
    cluster.roll(limit="ab")
    with_resets(cluster)
    cluster["c"].in_use, cluster.variables["rdma_activation_batch"] = True, 1
    assert (cluster.roll().held, cluster["d"].running, marked(cluster)) == ([], CX6.new, "")


def test_the_canaries_of_the_firmware_and_of_the_kernel_do_not_wait_for_each_other(cluster, monkeypatch):
    with_resets(cluster)
    # As a card that can only be rebooted.
    monkeypatch.setattr(planner, "multi_host_cards", lambda rack: {"c": [PCI]})
    cluster["c"].reset = "refused"
    assert (cluster.roll().findings, cluster.got(), cluster.given[NEXT]) == ({}, "abcd", {"c"})


@pytest.mark.parametrize("kind", ["kernel"])
def test_a_canary_whose_port_boots_into_the_wrong_mode_has_failed(cluster):
    for machine in cluster.machines.values():
        machine.next_mode = "eth"
    for _ in range(2):
        run = cluster.roll(rdma_ports={"mode": "ib"})
        assert (cluster.got(), run.failed, done(cluster, "resume")) == ("a", ["a"], "")
    assert "came back as Ethernet" in run.findings["a"]["activation-lost-link"].seen


@pytest.mark.parametrize("kind", ["kernel"])
def test_a_reboot_that_loads_a_stored_mode_and_leaves_no_link_proves_nothing(cluster):
    for machine in cluster.machines.values():
        machine.next_mode = "eth"
    cluster.bad["eth"] = "no-link"
    for _ in range(2):
        assert (cluster.roll().held, cluster.got()) == (list("bcd"), "a")


@pytest.mark.parametrize("kind", ["mode"])
@pytest.mark.parametrize(("harm", "stored"), [("no-link", "a"), (None, "abcd")])
def test_under_manual_activation_a_mode_is_stored_on_the_canary_until_it_runs_there(cluster, harm, stored):
    cluster.variables["rdma_activation"], cluster.bad["eth"] = "manual", harm
    for _ in range(2):
        assert (cluster.roll().held, cluster.got()) == (list("bcd"), "a")
    cluster.restart("a")
    cluster.roll()
    assert cluster.got() == stored


@pytest.mark.parametrize("kind", ["mode"])
def test_under_manual_activation_ports_with_no_link_to_lose_get_their_mode_at_once(cluster):
    for machine in cluster.machines.values():
        machine.harm = "no-link"
    assert (cluster.roll(rdma_activation="manual").held, cluster.got(), marked(cluster)) == ([], "abcd", "")


@firmware_and_kernel
@pytest.mark.parametrize("level", ["quick", "peer"])
def test_two_hosts_prove_each_other_at_any_level(cluster, level):
    cluster.listed, cluster.groups = list("ab"), {"subnet_managers": ["a"]}
    assert (cluster.roll(rdma_probe_level=level).findings, done(cluster, "restart"), marked(cluster)) == ({}, "ba", "")


@firmware_and_kernel
def test_a_canary_with_no_peer_does_not_wait_for_a_host_that_the_admin_has_given_up(cluster, monkeypatch):
    monkeypatch.setattr(crossing, "next_pairs", lambda *_: [])
    cluster["d"].off, cluster.host_variables = True, {"d": {"rdma_canary": False}}
    assert (cluster.roll().held, cluster.got()) == (list("bc"), "a")
    assert (cluster.roll(rdma_forget_canary="d").held, cluster.got()) == ([], "abc")


@pytest.mark.parametrize("kind", ["kernel"])
@pytest.mark.parametrize("harm", ["no-card", "no-link"])
def test_a_host_that_lacks_a_recorded_port_on_the_new_kernel_holds_the_rest(cluster, harm):
    cluster["a"].kernel, cluster["a"].harm, cluster["a"].recorded = NEXT, harm, True
    assert "its proven port mlx5_0/1" in cluster.roll().findings["b"]["rollout-held"].seen
    assert cluster.got() == ""


@firmware_and_kernel
def test_a_limited_member_is_proven_by_a_full_one_and_never_alone(cluster, kind):
    for machine in cluster.machines.values():
        machine.pkey = 0x7FFF
    assert "is a limited member" in cluster.roll().findings["b"]["rollout-held"].seen
    assert (cluster.got(), cluster["a"].drained) == ("a", False)
    cluster["d"].pkey = 0xFFFF
    assert (cluster.roll().findings, cluster.got()) == ({}, "abcd")


def test_a_canary_that_dies_during_its_proof_across_the_fabric_holds_the_rest(cluster, monkeypatch):
    def die(host, **_):
        host.machine.off = True
        host.survey()

    monkeypatch.setattr(Played, "probe_peer", die)
    assert (cluster.roll().held, cluster.got()) == (list("bcd"), "a")


def test_a_peer_that_is_at_fault_does_not_fail_the_canary(cluster):
    cluster["b"].harm = "drops-packets"
    assert (cluster.roll().findings, cluster.got()) == ({}, "abcd")


@firmware_and_kernel
def test_hosts_that_are_taken_one_by_one_with_limit_wait_for_a_proof_with_a_peer(cluster, kind):
    cluster.bad[CHANGES[kind]] = "drops-packets"
    assert cluster.roll(limit="a").findings == {}
    assert cluster.roll(limit="b").held == ["b"]
    assert (cluster.roll(limit="ab").failed, cluster.got()) == (["a"], "a")


@pytest.mark.parametrize(
    ("groups", "host_variables", "order"),
    [
        ({"storage": ["a"], "compute": list("bcd")}, {}, "b cd a"),
        ({}, {"c": {"rdma_canary": True}}, "c ab d"),
        ({"subnet_managers": ["c"]}, {"c": {"rdma_canary": True}}, "c ab d"),
        ({}, {"a": {"rdma_canary": False}}, "b ac d"),
        ({"storage": list("bcd")}, {"a": {"rdma_activation_apart": "storage"}}, "a b c d"),
    ],
)
def test_who_goes_first_and_who_goes_together(cluster, groups, host_variables, order):
    cluster.groups, cluster.host_variables = groups, host_variables
    assert " ".join(map("".join, cluster.roll().first_plan.batches["firmware"])) == order
    assert done(cluster, "restart") == order.replace(" ", "")


def test_with_no_host_that_may_go_first_none_goes(cluster):
    assert (cluster.roll(rdma_canary=False).held, cluster.got()) == (list("abcd"), "")


def test_a_host_is_not_taken_down_while_another_of_its_group_is(cluster):
    cluster.groups, cluster["d"].off = {"storage": ["c", "d"]}, True
    run = cluster.roll(rdma_activation_apart=["storage"], rdma_forget_canary="d")
    assert (run.held, cluster.got()) == (["c"], "ab")


def test_a_group_that_does_not_exist_is_a_validation_error():
    inventory = make_inventory("a", {"rdma_activation_apart": "storag"}, groups={"storage": ["a"]})
    assert [error.problem for error in check_groups(inventory)] == [
        "the inventory has no group storag; did you mean storage?"
    ]


def test_a_held_host_names_the_canary_of_its_own_change(cluster):
    cluster["c"].psid = cluster["d"].psid = OTHER_PSID
    cluster.bad[CX6.new] = "no-link"
    found = cluster.roll().findings
    assert f"on {CX6.psid} failed on a:" in found["b"]["rollout-held"].seen
    assert f"on {OTHER_PSID} failed on c:" in found["d"]["rollout-held"].seen


@pytest.mark.parametrize(
    ("kind", "way_back"), [("firmware", f'{{{CX6.psid}: "{CX6.old}"}}'), ("mode", "mode: ib"), ("kernel", KERNEL)]
)
@pytest.mark.parametrize("harm", ["dead", "no-link"])
def test_the_report_says_who_is_left_drained_who_waits_and_how_to_go_back(cluster, kind, way_back, harm):
    cluster.bad[CHANGES[kind]] = harm
    run = cluster.roll()
    assert way_back in run.findings["b"]["rollout-held"].fix
    assert [name for name, own in run.findings.items() if "host-left-drained" in own] == ["a"]
    assert "Held by a rollout: 3" in build_report(run.state, diagnose(run.state, run.plan, with_rules=False)).summary


@each_kind
def test_the_plan_names_batches_once_and_gives_similar_hosts_the_same_lines(cluster):
    plan = cluster.roll().first_plan
    ((first, *rest),) = plan.outlines.values()
    assert (first.startswith("batch 1: a, as canary for "), rest) == (True, ["batch 2: b, c", "batch 3: d"])
    (lines,) = {tuple(line for host, line in plan_lines(plan) if host == name) for name in "abcd"}
    assert lines[-1] == "drain the host for this, and resume it once it is proven"


def test_a_proof_that_comes_between_the_batches_leaves_no_host_behind(cluster):
    cluster.variables["rdma_activation_batch"] = 1
    cluster.install_kernel(NEXT)
    cluster["c"].next_mode = "eth"
    cluster.reboot(limit="c", rdma_ports={"mode": "ib"})
    assert cluster.roll(rdma_ports={"mode": "ib"}).findings == {}
    assert (cluster.got(), marked(cluster)) == ("abcd", "")


def test_marks_that_cannot_be_read_hold_the_rollout(cluster):
    cluster["d"].marks = '{"format": 2}'
    run = cluster.roll()
    assert (run.failed, cluster.got(), cluster["d"].marks) == (["d"], "", '{"format": 2}')


def test_a_note_of_the_first_release_holds_the_rest_and_is_passed_on_to_the_hosts(cluster):
    shutil.copytree(SAMPLES / "canaries", cluster.directory / ".linkup/canaries")
    for _ in range(2):
        assert "its canary node02" in cluster.roll().findings["a"]["rollout-held"].seen
        cluster.lose_controller()
    assert cluster.got() == ""


def test_a_journal_of_the_first_release_holds_the_rest_and_is_passed_on_to_the_hosts(cluster):
    canary = cluster["d"]
    canary.journal, canary.harm = (SAMPLES / "journal.json").read_text(), "no-link"
    canary.flash = canary.running = CX6.new
    assert CX6.old in cluster.roll().findings["d"]["activation-lost-link"].fix
    canary.off = True
    cluster.lose_controller()
    assert (cluster.roll().held, cluster.got()) == (list("abc"), "")


def test_a_host_that_is_lost_as_it_resumes_stops_the_rollout(cluster, monkeypatch):
    run_step = Played.run_step

    def dying(host, stage, step):
        host.machine.off |= host.name == "b" and bool(getattr(step.args, "resume", None))
        return run_step(host, stage, step)

    monkeypatch.setattr(Played, "run_step", dying)
    run = cluster.roll()
    assert (cluster.got(), run.held) == ("abc", ["d"])
    assert CX6.old in run.findings["b"]["rollout-interrupted"].fix
    assert (cluster.roll().held, cluster.got()) == (["d"], "abc")
