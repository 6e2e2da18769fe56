"""Real faults on a provisioned rack: validate names the cause, and nothing else."""

import json

import pytest

from lab.guests.cards import cable_pulled
from lab.guests.demo import PROVISION, set_up_current_rack
from lab.guests.rack import running_rack

PROVIDERS = "/usr/lib/*/libibverbs"


@pytest.fixture(scope="module")
def rack():
    with running_rack(installed=True) as rack:
        set_up_current_rack(rack)
        run = rack.playbook(PROVISION)
        assert run.returncode == 0, run.stdout
        yield rack


@pytest.fixture(autouse=True)
def both_ports_active(rack):
    wait = "until grep -q ACTIVE /sys/class/infiniband/*/ports/1/state; do sleep 1; done"
    rack.on_each(lambda guest: guest.run(wait, timeout=120))


def validate(rack):
    """Whether the run passed, and each host's codes."""
    report = rack.folder / "report.json"
    report.unlink()
    run = rack.playbook("linkup.rdma.validate")
    assert report.exists(), run.stdout
    print(run.stdout)
    hosts = json.loads(report.read_text())["hosts"]
    return run.returncode == 0, {name: [each["code"] for each in host["findings"]] for name, host in hosts.items()}


def test_a_healthy_rack_has_no_finding(rack):
    assert validate(rack) == (True, {"node01": [], "node02": []})


def test_a_pulled_cable(rack):
    with cable_pulled(rack, rack.node02):
        assert validate(rack) == (False, {"node01": [], "node02": ["link-polling"]})


def test_the_verbs_provider_removed(rack):
    rack.node02.run(f"cd {PROVIDERS} && mkdir /root/providers && mv lib*.so /root/providers")
    try:
        assert validate(rack) == (False, {"node01": [], "node02": ["provider-missing"]})
    finally:
        rack.node02.run(f"mv /root/providers/* {PROVIDERS}")


def test_opensm_stopped_on_a_fresh_fabric(rack):
    rack.node01.run("systemctl stop opensm 'opensm@*'")
    # A port stays ACTIVE without a manager until its link is trained again.
    for guest in rack.guests:
        with cable_pulled(rack, guest):
            pass
    try:
        assert validate(rack) == (False, {"node01": ["no-subnet-manager"], "node02": ["no-subnet-manager"]})
    finally:
        rack.node01.run("systemctl start opensm")
