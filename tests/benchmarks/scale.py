"""The controller's CPU time and memory in a converged provision of 1,000 hosts, against 100.

Ansible and Linkup run in full. Only the hosts are stubs, which give one sandbox's answer under GUIDs of their own.
"""

import base64
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import work_ahead
from lab.rack import Rack
from support.command import CHECKOUT
from support.racks import make_inventory
from support.surveys import evidence_of

SIZES = (100, 1000)


def record_answers(directory):
    with Rack(2) as rack:
        rack.write_inventory(groups={"subnet_managers": ["node01"]})
        rack.playbook("linkup.rdma.provision")
        answer = evidence_of(rack, "node02", [], work_ahead(make_inventory("a").hosts["a"]))
    del answer["invocation"]
    evidence = zlib.decompress(base64.b64decode(answer["evidence"])).decode()
    for number in range(1, max(SIZES) + 1):
        own = re.sub("(2:?c903:?)0000", rf"\g<1>{number:04x}", evidence)
        packed = base64.b64encode(zlib.compress(own.encode(), 1)).decode()
        (directory / f"node{number:04}.evidence.json").write_text(json.dumps(answer | {"evidence": packed}))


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


def measure(directory, hosts):
    inventory = directory / "hosts.ini"
    inventory.write_text(
        f"node[0001:{hosts:04}]\n[all:vars]\nansible_connection=recorded\nansible_user=root\n"
        f"ansible_python_interpreter=/usr/bin/python3\nrdma_report_json={directory}/report.json\n"
    )
    environment = {
        **os.environ,
        "ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg"),
        "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).with_name("connection_plugins")),
        "RECORDED_ANSWERS": str(directory),
    }
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", inventory, "linkup.rdma.provision"]
    before, peak = os.times(), 0
    with (directory / "log").open("w") as log:
        run = subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while run.poll() is None:
            peak = max(peak, proportional_mib(run.pid))
            time.sleep(0.5)
    after = os.times()
    if run.returncode or f"Ports proven: {hosts} of {hosts}." not in (directory / "log").read_text():
        raise SystemExit((directory / "log").read_text()[-5000:])
    return after.children_user + after.children_system - before.children_user - before.children_system, peak


def main():
    with tempfile.TemporaryDirectory() as directory:
        record_answers(Path(directory))
        (small, _), (large, peak) = (measure(Path(directory), hosts) for hosts in SIZES)
    figures = {"cpu_seconds_100": small, "cpu_seconds_1000": large, "peak_mib_1000": peak, "ratio": large / small}
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
