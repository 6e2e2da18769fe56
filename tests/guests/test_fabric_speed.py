"""The fabric test's streams and rounds on Soft-RoCE, with two ports in each guest and one of them throttled.

It runs the module's code without Ansible, which would take the emulated processors a quarter of an hour.
"""

import json
import shlex

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import MODULE_UTILS, pack
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.api import Place
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.analysis import Analysis
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.model import (
    Group,
    Member,
    PairTest,
    Round,
)
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.throughput.rounds import next_round

# Far below what the emulated processors can move, so that tc alone sets the speeds.
USUAL, THROTTLED = "2mbit", "400kbit"
PLACES = [Place(host, device, 1) for device in ("rxe1", "rxe2") for host in ("node01", "node02")]
SLOW = PLACES[-1]
MAIN = """
import json, sys
from stream.base.plain import plain
from stream.subjects.probe.api import StreamArgs, StreamOrder
from stream.subjects.probe.stream_steps import take_step
args = json.loads(sys.argv[1])
args["orders"] = {name: StreamOrder(**order) for name, order in args["orders"].items()}
print(json.dumps(plain(take_step(StreamArgs(**args)))))
"""


def addresses(place):
    number = 10 + PLACES.index(place)
    return f"192.0.2.{number}", f"52:54:00:00:09:{number}"


def add_ports(guest):
    lines = ["systemctl stop systemd-networkd.socket systemd-networkd", "rdma link delete rxe0"]
    for place in (place for place in PLACES if place.host == guest.name):
        name, (address, mac) = f"on{place.device}", addresses(place)
        lines += [
            f"ip link add {name} link eth1 address {mac} type macvlan mode bridge",
            f"sysctl net.ipv4.conf.all.rp_filter=0 net.ipv4.conf.{name}.rp_filter=0",
            f"ip address add {address}/24 dev {name} && ip link set {name} up",
            # All ports share a subnet, and a host would answer ARP for both of its addresses on either.
            *(
                f"ip neighbour add {ip} lladdr {other} dev {name}"
                for ip, other in map(addresses, PLACES)
                if other != mac
            ),
            f"tc qdisc add dev {name} root tbf rate {THROTTLED if place == SLOW else USUAL} burst 16k limit 4m",
            f"rdma link add {place.device} type rxe netdev {name}",
        ]
    guest.run(" && ".join([*lines, "udevadm settle"]))


class Streams:
    def __init__(self, rack, program):
        self.rack, self.sessions = rack, {}
        program.write_bytes(pack("stream", MAIN, [MODULE_UTILS / "subjects/probe/stream_steps.py"]))
        rack.on_each(lambda guest: guest.copy(program, "/root/stream"))

    def take(self, step, orders, seconds=0):
        """Both guests take the step. Gives each port's answer."""

        def on(guest):
            own = {place.port_name: order for place, order in orders.items() if place.host == guest.name}
            args = {"step": step, "orders": own, "session": self.sessions.get(guest.name), "seconds": seconds}
            text = shlex.quote(json.dumps(args | {"timeout": 120, "user": "root"}))
            result = json.loads(guest.run(f"python3 /root/stream {text}", timeout=200).stdout)
            self.sessions[guest.name] = result["session"]
            return {Place(guest.name, name[:-2], 1): port for name, port in result["ports"].items()}

        answers = {place: port for own in self.rack.on_each(on) for place, port in own.items()}
        assert [port["failure"] for port in answers.values()] == [None] * len(orders), step
        return answers


def test_a_link_that_tc_throttles_is_pinned_on_its_port(soft_roce_rack, tmp_path):
    soft_roce_rack.on_each(add_ports)
    streams, group, rounds = Streams(soft_roce_rack, tmp_path / "stream"), Group(list(map(Member, PLACES))), []
    latest = streams.take("open", {place: {} for place in PLACES})
    while upcoming := next_round([Analysis(group, rounds)]):
        kind, pairs = upcoming
        partners = {one: other for pair in pairs for one, other in (pair, pair[::-1])}
        ends = {one: {"other": latest[other]["end"], "partition": 0x7FFF} for one, other in partners.items()}
        latest = streams.take("connect", {place: ends.get(place, {}) for place in PLACES})
        orders = {place: {} for place in partners}
        if not rounds:
            assert all(port["latency_us"] > 0 for port in streams.take("ping", orders).values())
        streams.take("start", orders)
        sent = streams.take("read", orders, seconds=6)
        rounds.append(Round(kind, [PairTest(*pair, min(sent[place]["gbps"] for place in pair)) for pair in pairs]))
        print(rounds[-1], flush=True)
    # Soft-RoCE keeps a queue pair until its last packet has left tc's queue.
    soft_roce_rack.node02.run(f"tc qdisc delete dev on{SLOW.device} root")
    streams.take("close", {})

    analysis = Analysis(group, rounds)
    assert (analysis.suspects, list(analysis.slow_ports)) == ([SLOW], [SLOW])
    # Acknowledgements wait in the throttled queue too, so the pair stays well below its rate.
    assert 0 < analysis.gbps[SLOW] < 0.0005 < 0.001 < analysis.usual_gbps < 0.0025
    for guest in soft_roce_rack.guests:
        guest.run("while rdma resource show qp | grep -q 'type RC'; do sleep 1; done", timeout=60)
