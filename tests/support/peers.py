"""Takes the real planner's steps across a fabric that is a function."""

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import (
    PROBE,
    LinkResult,
    PeerResult,
    ProbedPort,
    ProbeResult,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import StepResult
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.pairing import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peer_planner import plan_peers
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peers import ROUNDS, stage

NO_ANSWER = Finding("peer-unreachable", "", "no answer", "an answer", "check the cable")


def probe_result(ports, findings=(), stage="prove"):
    """`ports` are as the module returns them. By default each is proven."""
    value = ProbeResult([ProbedPort(**{"proven": True, **port}) for port in ports])
    return StepResult(stage, PROBE, value, findings=list(findings))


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
                    value = take_step(host, step.args, works, failure)
                    rack.hosts[host].results.append(StepResult(name, step.operation, value))
    return rack


def take_step(host, args, works, failure):
    links = [LinkResult(link.device, link.port, link.partner, link.partition) for link in args.links]
    if args.step in ("offer", "answer"):
        return PeerResult("held", [link._replace(end={}) for link in links])
    passed = [works(Place(host, link.device, link.port), Place(*link.partner)) for link in links]
    verdicts = zip(links, passed, strict=True)
    return PeerResult(links=[link._replace(proven=ok, failure=None if ok else failure) for link, ok in verdicts])
