"""Rollouts across a rack, through the playbook and through the role in a play of the user."""

import json
import shutil

import pytest

from lab.images import write_image
from lab.rack import CardSpec, HostSpec
from support.firmware import CX5, CX6, JOURNALS, MODELS, new_images
from support.fresh_rack import codes_by_host, report_of

CX7 = MODELS["ConnectX-7"]
MODEL_OF = dict(enumerate(["ConnectX-5", *["ConnectX-6"] * 3, *["ConnectX-5", "ConnectX-7"] * 2], 1))
CANARY, FOLLOWERS = "node02", ["node03", "node04"]


def provision(rack, playbook="linkup.rdma.provision", *options, groups=None, host_vars=None, **variables):
    variables |= {"rdma_report_json": rack.inventory.with_name("report.json"), "rdma_probe_wait": 0}
    rack.write_inventory(variables, host_vars, groups)
    return rack.playbook(playbook, *options)


def role_alone(rack, hosts, **variables):
    path = rack.inventory.with_name("site.yml")
    play = {"hosts": "all", "gather_facts": False, "roles": ["linkup.rdma.firmware", "linkup.rdma.report"]}
    path.write_text(json.dumps([play]))
    return provision(rack, path, "--limit", ",".join(hosts), **variables)


def faults(rack):
    """By host, for those that have any. The stage that would raise the memlock limit is not run, and the
    ConnectX-7s run under Debian's opensm."""
    unrelated = ("memlock-low", "sm-inbox-on-ndr")
    found = {name: [code for code in codes if code not in unrelated] for name, codes in codes_by_host(rack).items()}
    return {name: codes for name, codes in found.items() if codes}


def burns(rack):
    return {host.name: count for host in rack if (count := host.cards[0].count("burn"))}


@pytest.fixture(scope="module")
def site(make_shared_rack, tmp_path_factory):
    """Eight hosts with three models. The ConnectX-6 image leaves the port down, and node01 manages the fabric."""
    rack = make_shared_rack(
        [HostSpec(f"node0{number}", [CardSpec(model, bad_versions=[CX6.new])]) for number, model in MODEL_OF.items()]
    )
    rack.start_subnet_manager("node01")
    directory = tmp_path_factory.mktemp("images")
    write_image(directory, CX6.old, CX6.psid)
    rack["node01"].cards[0].set(version=CX5.new, running=CX5.new)
    variables = {
        "rdma_firmware_images": new_images(directory, CX5, CX6, CX7),
        "rdma_activation": "reset",
        "rdma_activation_batch": 3,
        "rdma_activation_wait": 20,
        "rdma_activation_drain": "touch /run/drained",
        "rdma_activation_resume": "rm /run/drained",
    }
    impatient = {CANARY: {"rdma_activation_wait": 2}}
    run = provision(rack, "linkup.rdma.provision", "--tags", "firmware", host_vars=impatient, **variables)
    return rack, variables, run


def test_an_image_that_leaves_the_port_down_stops_at_its_canary(site):
    rack, _, run = site
    assert run.returncode == 2, run.stdout
    assert burns(rack) == {CANARY: 1, "node05": 1, "node06": 1}, run.stdout
    held = {name: ["rollout-held"] for name in (*FOLLOWERS, "node07", "node08")}
    assert faults(rack) == {CANARY: ["activation-lost-link", "host-left-drained"], **held}
    assert [host.name for host in rack if host.exists("/run/drained")] == [CANARY]
    assert not any(rack[name].exists(JOURNALS) for name in FOLLOWERS)


def test_the_next_run_brings_the_canary_back_goes_on_with_another_model_and_still_spares_that_psid(site):
    rack, variables, _ = site
    back = {"rdma_firmware_versions": {CX6.psid: CX6.old}, "rdma_firmware_downgrade": "allow"}
    run = role_alone(rack, [CANARY, "node03", "node05", "node07"], host_vars={CANARY: back}, **variables)
    assert burns(rack) == {CANARY: 2, "node05": 1, "node06": 1, "node07": 1}, run.stdout
    assert faults(rack) == {"node03": ["rollout-held"]}
    assert (rack[CANARY].cards[0].running, rack[CANARY].exists("/run/drained")) == (CX6.old, False)
    assert rack["node07"].cards[0].running == CX5.new


def test_a_host_that_is_first_probed_for_one_card_is_still_changed_for_the_other(make_rack, tmp_path):
    rack = make_rack([HostSpec("node01", [CardSpec(), CardSpec()])])
    done, due = rack["node01"].cards
    images = new_images(tmp_path / "images", CX6)
    rack.module("node01", "firmware", {"images": images, "cards": [done.pci]})
    rack.module("node01", "activate", {"activation": "reset", "wait": 5})
    run = role_alone(rack, ["node01"], rdma_firmware_images=images, rdma_activation="reset", rdma_activation_wait=5)
    assert (done.running, due.running) == (CX6.new, CX6.new), run.stdout


def test_an_ethernet_only_card_asked_for_infiniband_gets_the_way_out_and_no_opensm(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-3 EN", mstconfig_refuses=True)])])
    run = provision(rack, groups={"subnet_managers": ["node01"]}, rdma_ports={"mode": "ib"})
    assert codes_by_host(rack) == {"node01": ["port-mode-unsupported"]}, run.stdout
    assert "use RoCE" in report_of(rack)["node01"]["findings"][0]["fix"]
    assert not [path for path in rack["node01"].changes() if "opensm" in path and "/etc/" in path]
    assert rack["node01"].run("pgrep -x opensm", check=False).stdout == ""


def test_a_canary_that_cannot_cross_the_fabric_holds_a_fresh_controller_while_it_is_off(make_rack, tmp_path):
    rack = make_rack(3)
    rack.start_subnet_manager("node01")
    rack["node01"].cards[0].set(version=CX6.new, running=CX6.new)
    rack["node02"].write("/run/lab-verbs/mlx5_0", "cut")
    variables = {"rdma_firmware_images": new_images(tmp_path, CX6), "rdma_activation": "reset", "rdma_probe_timeout": 4}

    def run(*options):
        return provision(rack, "linkup.rdma.provision", "--tags", "firmware", *options, **variables)

    first = run()
    assert (faults(rack), burns(rack)) == ({"node02": ["peer-unreachable"], "node03": ["rollout-held"]}, {"node02": 1})
    assert (first.returncode, "batch 1: node02, as canary" in first.stdout) == (2, True), first.stdout

    shutil.rmtree(rack.inventory.with_name(".linkup"))
    rack["node02"].power_off()
    run()
    assert (faults(rack)["node03"], burns(rack)) == (["rollout-held"], {"node02": 1})

    without = run("--limit", "node01,node03")
    assert (without.returncode, report_of(rack)["node03"]["verdict"]) == (2, "warning"), without.stdout
    assert "canary-absent" in without.stdout

    last = run("-e", "rdma_forget_canary=node02")
    assert (list(faults(rack)), rack["node03"].cards[0].running) == (["node02"], CX6.new), last.stdout
    assert not any(rack[name].exists("/var/lib/linkup/canaries.json") for name in ("node01", "node03"))
