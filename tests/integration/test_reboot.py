"""linkup.rdma.reboot on sandboxes, whose kernels are only files and a name. The upgrade scenario boots a real one."""

import pytest

from support.fresh_rack import codes_by_host, report_of
from support.next_kernel import NEXT, install_next_kernel


@pytest.fixture
def rack(make_rack, tmp_path):
    rack = make_rack(4)
    rack.start_subnet_manager("node01")
    for host in rack:
        rack.module(host, "drivers")
    rack.write_inventory(
        {
            "rdma_activation_batch": 2,
            "rdma_activation_wait": 20,
            "rdma_activation_drain": f"echo drain $(uname -n) >> {tmp_path}/log",
            "rdma_activation_resume": f"echo resume $(uname -n) >> {tmp_path}/log",
            "rdma_report_json": str(rack.inventory.with_name("report.json")),
        }
    )
    return rack


def reboots(rack):
    return [host.boots - 1 for host in rack]


def test_the_canary_goes_first_and_hosts_that_would_lose_something_stay(rack, tmp_path):
    for host in rack:
        install_next_kernel(host, without="mlx5_ib" if host.name == "node04" else None)

    checked = rack.playbook("linkup.rdma.reboot", "--check")
    assert f"reboot for kernel {NEXT}" in checked.stdout
    assert reboots(rack) == [0, 0, 0, 0]
    assert not (tmp_path / "log").exists()

    run = rack.playbook("linkup.rdma.reboot")
    assert codes_by_host(rack) == {
        "node01": ["reset-last-manager", "drift"],
        "node02": [],
        "node03": [],
        "node04": ["modules-missing-for-kernel", "drift"],
    }, run.stdout
    assert run.returncode == 2
    assert reboots(rack) == [0, 1, 1, 0]
    assert (tmp_path / "log").read_text().splitlines() == [
        f"{deed} {name}" for name in ("node02", "node03") for deed in ("drain", "resume")
    ]
    assert report_of(rack)["node03"]["ports"][0]["proven"]


def test_a_canary_that_comes_back_without_its_link_stops_this_run_and_the_next(rack, tmp_path):
    for name in ("node02", "node03", "node04"):
        install_next_kernel(rack[name])
    rack["node02"].cards[0].set(version="20.99.1000", bad_versions=["20.99.1000"])

    for _ in range(2):
        run = rack.playbook("linkup.rdma.reboot", "-e", "rdma_activation_wait=2 rdma_probe_wait=0")
        assert reboots(rack) == [0, 1, 0, 0], run.stdout
        codes = codes_by_host(rack)
        assert codes["node03"][0] == codes["node04"][0] == "rollout-held"
        assert (tmp_path / "log").read_text() == "drain node02\n"
