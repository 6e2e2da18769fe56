"""A converged provision of 32 sandboxes, probe included, against a play of one ping on the same hosts."""

import json
import re
import statistics
import time

from lab.rack import Rack

HOSTS = 32
ROUNDS = 3
PING = [{"hosts": "all", "gather_facts": False, "tasks": [{"ansible.builtin.ping": {}}]}]


def seconds(rack, playbook):
    started = time.perf_counter()
    run = rack.playbook(playbook)
    elapsed = time.perf_counter() - started
    if run.returncode or set(re.findall(r"changed=(\d+)", run.stdout)) != {"0"}:
        raise SystemExit(f"{playbook} failed, or changed something:\n{run.stdout}")
    return elapsed


def main():
    with Rack(HOSTS) as rack:
        variables = {
            "rdma_default_partition": "full",
            "rdma_partitions": {"name": "jobs", "pkey": "0x0010", "full": "all"},
        }
        rack.write_inventory(variables, groups={"subnet_managers": ["node01"]})
        ping = rack.inventory.with_name("ping.yml")
        ping.write_text(json.dumps(PING))
        rack.playbook("linkup.rdma.provision")
        rounds = [(seconds(rack, ping), seconds(rack, "linkup.rdma.provision")) for _ in range(ROUNDS)]
    ping_seconds, provision_seconds = map(statistics.median, zip(*rounds, strict=True))
    figures = {
        "ping_seconds": ping_seconds,
        "provision_seconds": provision_seconds,
        "ratio": provision_seconds / ping_seconds,
    }
    print(json.dumps({"hosts": HOSTS, **{name: round(value, 2) for name, value in figures.items()}}))


if __name__ == "__main__":
    main()
