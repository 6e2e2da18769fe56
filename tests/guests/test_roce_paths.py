"""Faults on the path between two Soft-RoCE guests, made with real tc, bridge and routing settings.

The switch is a bridge in a network namespace of node02. The real planner and rules drive the real host code, without
Ansible in between, which is much quicker.
"""

import json
from dataclasses import replace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.api import PROBE_PEER
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster, Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import MODULE_UTILS, pack
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.host_action import step_result
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.surveying import (
    EvidenceResult,
    read_result,
    survey_step,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.peers import ROUNDS, stage
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.results import proofs
from lab.guests.rack import running_rack
from support.racks import make_inventory

MODULES = """
import json, sys
from lab.base.outcome import Outcome
from lab.base.plain import plain

options, outcome = json.load(sys.stdin), Outcome(False)
if sys.argv[1] == "evidence":
    from lab.evidence import live, transport
    outcome.returns({"evidence": transport.pack_evidence(live.collect(transport.unpack_table(options["table"])))})
elif sys.argv[1] == "probe":
    from lab.subjects.probe.host import probe_as_module
    ports, outcome.findings = probe_as_module(options)
    outcome.returns({"ports": [port.entry for port in ports]})
else:
    from lab.subjects.probe.peer_steps import take_step
    take_step(options, outcome)
print(json.dumps({**outcome.values, "changes": [], "findings": plain(outcome.findings)}))
"""
FILES = ("evidence/transport.py", "subjects/probe/host.py", "subjects/probe/peer_steps.py")
COMMON = """set -e
systemctl stop systemd-networkd.socket systemd-networkd
cd /lib/udev/rules.d; for rule in *-rdma-ulp-* *-iwpmd.*; do ln -sf /dev/null /etc/udev/rules.d/$rule; done
ip address flush dev eth1; ip address flush dev eth2; ip link set eth2 down
sysctl -qw net.ipv4.conf.all.arp_ignore=1
"""
NODE01 = "ip link set eth1 down; ip link set eth1 name rail0; ip address add 10.10.0.1/24 dev rail0"
NODE02 = """
ip netns add switch
ip -n switch link add switch type bridge
ip link set eth1 netns switch
for number in 0 1; do ip link add rail$number type veth peer name to$number netns switch; done
for port in eth1 to0 to1; do ip -n switch link set $port master switch up; done
for subnet in 10 20; do ip -n switch address add 10.$subnet.0.254/24 dev switch; done
ip -n switch link set switch up
ip netns exec switch sysctl -qw net.ipv4.ip_forward=1
ip address add 10.10.0.2/24 dev rail0; ip address add 10.10.0.3/24 dev rail1
ip link set rail1 up; rdma link add rxe1 type rxe netdev rail1
"""
RDMA = """
ip link set rail0 up; rdma link add rxe0 type rxe netdev rail0
modprobe rdma_cm; mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
mkdir /sys/kernel/config/rdma_cm/rxe0; echo 106 > /sys/kernel/config/rdma_cm/rxe0/ports/1/default_roce_tos
udevadm settle
"""
TC = "ip netns exec switch tc"


@pytest.fixture(scope="module")
def rack():
    with running_rack(installed=True) as rack:
        (program := rack.folder / "modules.zip").write_bytes(
            pack("lab", MODULES, [MODULE_UTILS / name for name in FILES])
        )
        rack.on_each(lambda guest: guest.copy(program, "/opt/modules.zip"))
        rack.on_each(lambda guest: guest.run(COMMON + {"node01": NODE01, "node02": NODE02}[guest.name] + RDMA))
        yield rack


def run_step(guest, step):
    done = guest.run(f"python3 /opt/modules.zip {step.operation.module}", stdin=json.dumps(plain(step.args)))
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def validate(rack):
    evidence = rack.on_each(lambda guest: run_step(guest, survey_step([], {}))["evidence"])
    surveys = {guest.name: read_result(EvidenceResult(each)) for guest, each in zip(rack.guests, evidence, strict=True)}

    def validate(host_variables=None, **variables):
        common = {"rdma_probe_level": "peer", "rdma_ports": {"match": {"device": "rxe0"}}}
        inventory = make_inventory(surveys, common | variables, host_variables)
        cluster = Cluster(
            inventory, {name: Host(name, inventory.hosts[name], each, each) for name, each in surveys.items()}
        )
        rounds = [
            [stage(step, number) for step in steps]
            for number in ROUNDS
            for steps in (["offer"], ["answer"], ["exchange", "close"])
        ]
        for names in (["prove"], *rounds):
            plan = make_plan(replace(cluster))
            for name, guest in ((name, guest) for name in names for guest in rack.guests):
                for step in plan.steps.get(name, {}).get(guest.name, ()):
                    cluster.hosts[guest.name].results.append(step_result(name, step.operation, run_step(guest, step)))
        return cluster

    return validate


def errors(cluster):
    found = [(name, each) for name, own in diagnose(cluster, Plan()).items() for each in own]
    print(*(f"{name}: {each.severity} {each}" for name, each in found), sep="\n")
    return {(name, each.code) for name, each in found if each.severity == "error"}


def on_both(code):
    return {("node01", code), ("node02", code)}


def echo_of(cluster):
    results = (result for host in cluster.hosts.values() for result in host.results_of(PROBE_PEER))
    (echo,) = (link.echo for result in results for link in result.value.links if link.echo)
    return echo


def test_a_good_path_keeps_the_hosts_own_tos_and_loses_nothing(validate):
    cluster = validate()
    assert (errors(cluster), [each.proof for each in proofs(cluster).values()]) == (set(), ["fabric"] * 2)
    assert echo_of(cluster) == (200, 0, 26, [26], 26, [26])


def test_a_switch_that_rewrites_dscp(rack, validate):
    rewrite = "u32 match ip dport 4791 0xffff action pedit ex munge ip dsfield set 0 pipe action csum ip"
    harm = f"{TC} qdisc add dev to0 clsact && {TC} filter add dev to0 ingress protocol ip {rewrite}"
    with rack.node02.broken(harm, f"{TC} qdisc del dev to0 clsact"):
        assert errors(validate()) == on_both("roce-dscp-rewritten")


def test_a_path_whose_mtu_is_too_small(rack, validate):
    with rack.node02.broken("ip -n switch link set to0 mtu 800", "ip -n switch link set to0 mtu 1500"):
        assert errors(validate()) == on_both("mtu-mismatch")


def test_loss(rack, validate):
    with rack.node02.broken(f"{TC} qdisc add dev to0 root netem loss 15%", f"{TC} qdisc del dev to0 root"):
        assert errors(validate()) == on_both("roce-packet-loss")


def test_an_arp_answer_from_the_wrong_rail(rack, validate):
    """The first answer wins, so the right rail's is delayed."""
    harm = f"sysctl -q net.ipv4.conf.all.arp_ignore=0 && {TC} qdisc add dev to0 root netem delay 300ms"
    with rack.node02.broken(harm, f"sysctl -q net.ipv4.conf.all.arp_ignore=1 && {TC} qdisc del dev to0 root"):
        rack.node01.run("ip neighbour flush dev rail0; ping -c 1 -W 5 10.10.0.2")
        found = errors(validate())
    rack.node01.run("ip neighbour flush dev rail0")
    assert found == {("node02", "roce-wrong-rail")}


def test_a_rail_with_no_route_to_another_and_then_with_one(rack, validate):
    """The two ports are isolated, as on a routed network. On one segment, Linux needs no route."""
    rack.node01.run("ip route replace 10.20.0.0/24 via 10.10.0.254")
    move = (
        "ip address flush dev rail0; ip address add {}/24 dev rail0; "
        "for port in eth1 to0; do bridge -n switch link set dev $port isolated {}; done"
    )
    with rack.node02.broken(move.format("10.20.0.2", "on"), move.format("10.10.0.2", "off")):
        assert errors(validate()) == {("node02", "roce-no-route")}
        rack.node02.run("ip route add default via 10.20.0.254 table 7; ip rule add from 10.20.0.2 table 7")
        assert errors(validate()) == set()


def test_the_configured_address_chooses_the_vlan_and_the_inventory_the_tos(rack, validate):
    vlan = "ip link add link rail0 name rail0.7 up type vlan id 7; ip address add 10.7.0.{}/24 dev rail0.7"
    rack.on_each(lambda guest: guest.run(vlan.format(guest.name[-1])))
    rails = {
        f"node0{n}": {"rdma_roce": {"match": {"device": "rxe0"}, "address": f"10.7.0.{n}/24", "vlan": 7}}
        for n in (1, 2)
    }
    cluster = validate(rails, rdma_roce_qos={"mode": "lossy", "dscp": 41})
    rack.on_each(lambda guest: guest.run("ip link delete rail0.7"))
    found = [(each.proof, each.probed.gid) for each in proofs(cluster).values()]
    assert found == [("fabric", "::ffff:10.7.0.1"), ("fabric", "::ffff:10.7.0.2")]
    assert echo_of(cluster) == (200, 0, 41, [41], 41, [41])


def test_a_vrf_is_not_taken_for_a_missing_route(rack, validate):
    """Soft-RoCE drops what arrives in a VRF, so the test fails, and the hosts look for the cause."""
    rack.on_each(lambda guest: guest.run("ip link add blue up type vrf table 10 && ip link set rail0 master blue"))
    assert errors(validate()) == on_both("peer-unreachable")
