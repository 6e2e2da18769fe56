"""Two runs at once, on sandboxes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lab.rack import wait_until
from support.fresh_rack import codes_by_host

LOCK = "/var/lib/linkup/lock.json"
DROP_IN = "/etc/security/limits.d/99-linkup.conf"
TIMEOUT = 10


@pytest.fixture(scope="module")
def provisioned(make_shared_rack):
    rack = make_shared_rack(2)
    write_inventory(rack)
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout
    return rack


@pytest.fixture
def rack(provisioned):
    """With work on node02 alone."""
    provisioned["node02"].run(f"rm -f {DROP_IN}")
    yield provisioned
    write_inventory(provisioned)


def write_inventory(rack, **options):
    variables = {"rdma_lock_timeout": TIMEOUT, "rdma_report_json": str(rack.inventory.with_name("report.json"))}
    rack.write_inventory(variables, groups={"subnet_managers": ["node01"]}, **options)


def start_run(rack, folder, module):
    """A provision that stands still on its way into `module`, until the file `go` appears."""
    python = folder / "python"
    python.write_text(
        f'#!/bin/sh\ncode=$(cat)\ncase "$code" in *plugins.modules.{module}*)\n'
        f"  touch {folder}/waiting; until [ -e {folder}/go ]; do sleep 0.2; done;;\nesac\n"
        'printf "%s\\n" "$code" | /usr/bin/python3 "$@"\n'
    )
    python.chmod(0o755)
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", rack.inventory, "linkup.rdma.provision"]
    process = subprocess.Popen(
        [*command, "--tags", "drivers", "-e", f"ansible_python_interpreter={python}"],
        env=rack.environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    wait_until((folder / "waiting").exists, 120)
    return process


def provision(rack, *options):
    return rack.playbook("linkup.rdma.provision", "--tags", "drivers", *options)


def locked(rack):
    return [host.name for host in rack if host.exists(LOCK)]


def test_a_run_keeps_its_locks_past_their_timeout_and_the_second_changes_nothing(rack, tmp_path):
    first = start_run(rack, tmp_path, "drivers")
    taken = time.time()
    try:
        assert provision(rack, "--check").returncode == 0
        # The manager has no task in all this time, and node02 is inside one.
        wait_until(lambda: all(json.loads(host.read(LOCK))["renewed"] > taken + TIMEOUT for host in rack), 60)
        assert provision(rack).returncode == 2
        assert [codes[0] for codes in codes_by_host(rack).values()] == ["run-locked"] * 2
        assert not rack["node02"].exists(DROP_IN)
    finally:
        (tmp_path / "go").touch()
        printed = first.communicate()[0]
    assert (first.returncode, rack["node02"].exists(DROP_IN), locked(rack)) == (0, True, []), printed


def test_a_plan_from_before_another_runs_change_is_not_applied(rack, tmp_path):
    first = start_run(rack, tmp_path, "run_lock")
    try:
        (tmp_path / "site.yml").write_text('[{hosts: all, gather_facts: false, roles: ["linkup.rdma.drivers"]}]')
        second = rack.playbook(tmp_path / "site.yml")
        assert (second.returncode, locked(rack)) == (0, []), second.stdout
    finally:
        (tmp_path / "go").touch()
        printed = first.communicate()[0]
    assert (first.returncode, codes_by_host(rack)["node02"][0]) == (2, "run-overtaken"), printed
    assert "changed: " not in printed


def test_a_run_that_was_killed_does_not_hold_up_the_next_from_its_controller(rack, tmp_path):
    rack.write_inventory({"rdma_lock_timeout": 3600}, groups={"subnet_managers": ["node01"]})
    first = start_run(rack, tmp_path, "drivers")
    os.kill(first.pid, signal.SIGKILL)
    first.wait()
    try:
        assert locked(rack) == ["node01", "node02"]
        run = provision(rack)
        assert (run.returncode, rack["node02"].exists(DROP_IN), locked(rack)) == (0, True, []), run.stdout
    finally:
        (tmp_path / "go").touch()
        first.stdout.close()
