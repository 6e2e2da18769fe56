"""The controller's CPU time and memory in a converged provision of 1,000 hosts, against 100.

Ansible and Linkup run in full. Only the hosts are stood in for, by the recorded answers of one sandbox.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from lab.rack import Rack
from support.command import CHECKOUT

SIZES = (100, 1000)


def record_answers(folder):
    with Rack(2) as rack:
        rack.write_inventory(groups={"subnet_managers": ["node01"]})
        rack.playbook("linkup.rdma.provision")
        for module, options in (("facts", {"topics": []}), ("probe", {})):
            (folder / f"{module}.json").write_text(json.dumps(rack.module("node02", module, options)))


def proportional_mib(pid):
    """Of a process and its descendants. Forked workers share most pages, which their resident sizes would recount."""
    try:
        own = int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
        children = [
            child for path in Path(f"/proc/{pid}/task").glob("*/children") for child in path.read_text().split()
        ]
    except (OSError, IndexError):
        return 0
    return own + sum(map(proportional_mib, children))


def measure(folder, hosts):
    inventory = folder / "hosts.ini"
    inventory.write_text(
        f"node[0001:{hosts:04}]\n[all:vars]\nansible_connection=recorded\nansible_user=root\n"
        f"ansible_python_interpreter=/usr/bin/python3\nrdma_report_json={folder}/report.json\n"
    )
    environment = {
        **os.environ,
        "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg"),
        "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connection_plugins")),
        "RECORDED_ANSWERS": str(folder),
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "linkup.rdma.provision"]
    before, peak = os.times(), 0
    with (folder / "log").open("w") as log:
        run = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while run.poll() is None:
            peak = max(peak, proportional_mib(run.pid))
            time.sleep(0.5)
    after = os.times()
    if run.returncode or f"Ports proven: {hosts} of {hosts}." not in (folder / "log").read_text():
        raise SystemExit((folder / "log").read_text()[-5000:])
    return after.children_user + after.children_system - before.children_user - before.children_system, peak


def main():
    with tempfile.TemporaryDirectory() as folder:
        record_answers(Path(folder))
        (small, _), (large, peak) = (measure(Path(folder), hosts) for hosts in SIZES)
    figures = {"cpu_seconds_100": small, "cpu_seconds_1000": large, "peak_mib_1000": peak, "ratio": large / small}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
