"""inventories/gpu on sandboxes: it converges, and validate names exactly the hosts that one fault breaks."""

import json
import random
from contextlib import contextmanager

import pytest

from lab import election
from lab.rack import CardSpec, HostSpec, wait_until
from support.command import CHECKOUT
from support.probe import run_probe
from support.site import Site, changed_hosts
from support.subnets import install_as_nvidias, opensm_pids

EXAMPLE = CHECKOUT / "inventories/gpu/hosts.yml"
GPUS, MANAGERS, STORE = ["gpu01", "gpu02"], ["sm01", "sm02"], "store01"
RAILS = 8
STORAGE_CARD = RAILS


def hosts():
    rail, storage = CardSpec("ConnectX-7", fabric="compute"), CardSpec("ConnectX-6", fabric="storage")
    return [
        *(HostSpec(name, [*[rail] * RAILS, storage]) for name in GPUS),
        *(HostSpec(name, [rail, storage]) for name in MANAGERS),
        HostSpec(STORE, [storage]),
        HostSpec("login01", [], installed=False),
    ]


def play(site, playbook, status=0):
    printed = site.run(f"ansible-playbook -i hosts.yml linkup.rdma.{playbook} -e rdma_report_json=report.json", status)
    return printed, json.loads(site.read("report.json"))["hosts"]


def errors(report):
    found = {
        name: {each["code"] for each in host["findings"] if each["severity"] == "error"}
        for name, host in report.items()
    }
    return {name: codes for name, codes in found.items() if codes}


def settle(rack):
    rack.wait_until_active(120)
    wait_until(lambda: election.is_decided(rack[MANAGERS[0]]), 120)


@pytest.fixture(scope="module")
def provisioned(make_shared_rack):
    site = Site(make_shared_rack(hosts()))
    for name in MANAGERS:
        install_as_nvidias(site.rack[name])
    text = EXAMPLE.read_text().replace(".example", "").replace("[01:32]", "[01:02]").replace("[01:04]", "01")
    site.write("hosts.yml", text)
    _, report = play(site, "provision")
    settle(site.rack)
    return site, report


def test_the_example_is_short():
    assert len(EXAMPLE.read_text().splitlines()) < 40


def test_it_converges_with_every_port_proven_across_the_fabric(provisioned):
    site, report = provisioned
    found = {name: [each["code"] for each in host["findings"]] for name, host in report.items()}
    # A sandbox has no GPU.
    assert found == {name: ["gpu-not-found"] for name in GPUS} | {name: [] for name in [*MANAGERS, STORE]}
    assert {port["proof"] for host in report.values() for port in host["ports"]} == {"fabric"}
    for name in GPUS:
        keys = [set(site.rack[name].status(card).pkeys) - {0} for card in range(RAILS + 1)]
        assert keys == [{0x7FFF, 0x8010}] * RAILS + [{0x7FFF, 0x0020}]
    printed, report = play(site, "provision")
    assert changed_hosts(printed) == []
    assert {port["proof"] for name in GPUS for port in report[name]["ports"][:RAILS]} == {"loopback"}


@contextmanager
def lost_card(rack, host, card):
    rack.remove_card(host, card)
    yield {host: {"port-not-found"}}
    rack.restore_card(host, card)


@contextmanager
def pulled_cable(rack, host, card):
    rack.pull_cable(host, card)
    yield {host: {"link-polling"}}
    rack.restore_cable(host, card)


@contextmanager
def slow_link(rack, host, card):
    rack[host].cards[card].set(rate="100 Gb/sec (1X NDR)")
    yield {host: {"link-degraded"}}
    rack[host].cards[card].set(rate=None)


@contextmanager
def crossed_cables(rack, host, card):
    for moves in (("storage", "compute"), ("compute", "storage")):
        for each, fabric in zip((card, STORAGE_CARD), moves, strict=True):
            rack.move_cable(host, fabric, each)
        rack.wait_until_active(120)
        if moves[0] == "storage":
            yield {host: {"wrong-fabric"}}


@contextmanager
def no_manager(rack, host, card):
    """On the compute fabric, so the storage server is not affected."""
    for name in reversed(MANAGERS):
        # The first instance is the compute fabric's, and only the others are given a file.
        [pid] = rack[name].run(["pgrep", "-r", "S,R,D", "-xf", "/usr/sbin/opensm --daemon"]).stdout.split()
        rack[name].run(["kill", pid])
        wait_until(lambda name=name, pid=pid: pid not in opensm_pids(rack[name]))
    yield {name: {"no-subnet-manager"} for name in [*GPUS, *MANAGERS]}
    for name in MANAGERS:
        rack[name].run("systemctl restart opensmd")


@pytest.mark.parametrize("fault", [lost_card, pulled_cable, slow_link, crossed_cables, no_manager])
def test_validate_fails_exactly_the_broken_hosts_and_passes_after_the_repair(provisioned, fault):
    site, _ = provisioned
    draw = random.Random(f"gpu rack {fault.__name__}")
    host, card = draw.choice(GPUS), draw.randrange(RAILS)
    with fault(site.rack, host, card) as expected:
        assert errors(play(site, "validate", 2)[1]) == expected
        if fault in (lost_card, pulled_cable, slow_link):
            probed = run_probe(site.rack[host])
            assert (probed.status, set(probed.codes) - {"probe-needs-peer"}) == (1, expected[host])
            doctor = site.run(f"linkup doctor --json -i {host},", 1)
            assert errors(json.loads(doctor)["hosts"]) == expected
    settle(site.rack)
    assert errors(play(site, "validate")[1]) == {}
