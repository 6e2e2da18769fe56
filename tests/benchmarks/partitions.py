"""Planning and rendering 100 partitions for 10,000 ports, against 1,000.

Each host has eight ports, and is a full member of one tenant and a limited member of one of ten shared partitions.
The timed part is the inventory's checks and the plan for two SMs, with both files rendered, checked and compared.
"""

import json
import resource
import time
from dataclasses import replace

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.api import OPENSM_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster, Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.checks import CHECKS
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.plan import plan_opensm
from support.fabrics import guid, member
from support.racks import make_inventory

SIZES = (1000, 10000)
PORTS_PER_HOST = 8
TENANTS, SHARED = 90, 10
ROUNDS = 7


def build(ports):
    names = [f"node{number:04}" for number in range(ports // PORTS_PER_HOST)]
    groups = {f"tenant{n}": names[n::TENANTS] for n in range(TENANTS)}
    partitions = [{"name": name, "full": name, "ipoib": {"mtu": 4096}, "index0": True} for name in groups]
    for n in range(SHARED):
        groups[f"shared{n}"] = names[n::SHARED]
        partitions.append({"name": f"shared{n}", "limited": f"shared{n}", "full": names[0] if n < 4 else names[n]})
    variables = {
        "rdma_default_partition": "limited",
        "rdma_partitions": [{**partition, "pkey": key, "trusted": True} for key, partition in enumerate(partitions, 1)],
    }
    inventory = make_inventory(names, variables, groups={**groups, "subnet_managers": names[:2]})
    model, hosts = member(1, None, state="INIT").survey(), {}
    for number, name in enumerate(names):
        own = [
            model.ports[0]._replace(device=f"mlx5_{n}", guid=guid(number * PORTS_PER_HOST + n))
            for n in range(PORTS_PER_HOST)
        ]
        slots = dict.fromkeys((port.name for port in own), 128)
        survey = OPENSM_FACTS.replaced(model, OPENSM_FACTS.of(model)._replace(key_slots=slots))._replace(ports=own)
        hosts[name] = Host(name, inventory.hosts[name], survey, survey)
    return Cluster(inventory, hosts, goal="provision")


def plan_and_render(rack):
    plan = Plan()
    errors = [error for check in CHECKS for error in check(rack.inventory)]
    plan_opensm(rack, plan)
    text = plan.steps["opensm"]["node0000"][0].args.rendered.partitions
    if errors or plan.findings or text.count("\n  0x") < 2 * PORTS_PER_HOST * len(rack.hosts):
        raise SystemExit(f"the plan is not whole: {errors} {plan.findings}")


def seconds(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def main():
    racks = [build(ports) for ports in SIZES]
    # A copy for each round, since a cluster keeps what was computed of it.
    rounds = [[seconds(plan_and_render, replace(rack)) for rack in racks] for _ in range(ROUNDS)]
    small, large = map(min, zip(*rounds, strict=True))
    rules = [min(seconds(diagnose, replace(rack), Plan()) for _ in range(3)) for rack in racks]
    figures = {
        "cpu_seconds_1000": small,
        "cpu_seconds_10000": large,
        "rules_cpu_seconds_1000": rules[0],
        "rules_cpu_seconds_10000": rules[1],
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
        "ratio": large / small,
    }
    print(json.dumps({name: round(value, 3) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
