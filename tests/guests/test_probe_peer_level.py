"""validate at the peer level, between the two demo guests."""

import json

import pytest


@pytest.fixture(scope="module")
def rack(card_rack):
    card_rack.on_each(lambda guest: guest.run("modprobe -a mlx5_ib ib_umad rdma_ucm && udevadm settle"))
    card_rack.node01.run("systemctl restart opensm")
    wait = "until grep -q ACTIVE /sys/class/infiniband/*/ports/1/state; do sleep 1; done"
    card_rack.on_each(lambda guest: guest.run(wait, timeout=180))
    card_rack.write_inventory({"rdma_probe_level": "peer", "rdma_report_json": str(card_rack.folder / "report.json")})
    return card_rack


def validate(rack, *options):
    """The exit status, and each host's probe and errors."""
    listening = rack.on_each(lambda guest: guest.run("ss -Hltn").stdout)
    run = rack.playbook("linkup.rdma.validate", *options)
    print(run.stdout)
    for guest, before in zip(rack.guests, listening, strict=True):
        assert guest.run("ss -Hltn").stdout == before
        assert "type RC" not in guest.run("rdma resource show qp").stdout
    hosts = json.loads((rack.folder / "report.json").read_text())["hosts"].values()
    errors = [[finding for finding in host["findings"] if finding["severity"] == "error"] for host in hosts]
    return run.returncode, [host["ports"][0]["probe"] for host in hosts], errors


def test_it_passes(rack):
    status, probes, errors = validate(rack)
    assert (status, errors) == (0, [[], []])
    assert [(probe["proven"], probe["peers"][0]["host"]) for probe in probes] == [(True, "node02"), (True, "node01")]


def test_it_fails_with_the_link_cut_while_loopback_passes(rack):
    with rack.link_cut():
        status, probes, errors = validate(rack)
    assert status == 2
    assert [(probe["loopback"], probe["proven"]) for probe in probes] == [(True, False)] * 2
    for (finding,) in errors:
        assert (finding["code"], "check the cable" in finding["fix"]) == ("peer-unreachable", True)


def test_mtus_that_differ(rack):
    rack.node02.run("ip link set eth1 mtu 1000")
    # Twice the packets take a busy emulated processor longer than the usual limit.
    status, _, (sound, (finding,)) = validate(rack, "-e", "rdma_probe_timeout=120")
    assert (status, sound) == (2, [])
    assert (finding["code"], finding["seen"]) == ("mtu-mismatch", "the RoCE MTU is 512")
    assert "same MTU" in finding["fix"]
