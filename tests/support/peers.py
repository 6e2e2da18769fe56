"""Takes the real planner's steps across a fabric that is a function."""

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.pairing import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peer_planner import plan_peers
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peers import ROUNDS, stage

NO_ANSWER = Finding("peer-unreachable", "", "no answer", "an answer", "check the cable")._asdict()


def infiniband(*pkeys, prefix="fe80::"):
    return {"transport": "InfiniBand", "gid": f"{prefix}1", "mtu": 4096, "pkeys": list(pkeys or ["0xffff"])}


def roce(network="192.0.2.0/24", mtu=1024):
    return {"transport": "RoCE v2", "gid": "::ffff:192.0.2.1", "mtu": mtu, "network": network}


def take_rounds(rack, works, failure=NO_ANSWER):
    """As the role does. `works` says whether a pair passes."""
    for number in ROUNDS:
        for steps in (["offer"], ["answer"], ["exchange", "close"]):
            plan_peers(rack, plan := Plan())
            for name in (stage(step, number) for step in steps):
                for host, (step,) in plan.steps.get(name, {}).items():
                    values = take_step(host, step.options, works, failure)
                    rack.hosts[host].results.append(StepResult(name, step.module, False, [], values))
    return rack


def take_step(host, options, works, failure):
    links = options.get("links", [])
    if options["step"] in ("offer", "answer"):
        return {"session": "held", "links": [{**link, "end": {}} for link in links]}
    passed = [works(Place(host, link["device"], link["port"]), Place(*link["partner"])) for link in links]
    verdicts = [{"proven": True} if each else {"proven": False, "failure": failure} for each in passed]
    return {"links": [link | verdict for link, verdict in zip(links, verdicts, strict=True)]}
