"""Builds fat trees in memory, and writes them as ibnetdiscover does, which is also what ibsim reads."""

from dataclasses import dataclass

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.cabling.formats import read_text_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.dumps.read import read_dumps
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.topology.review import named_fabrics, review

QUANTUM, CONNECTX_6, AGGREGATION = 0xD2F0, 0x101B, 0xCF09


@dataclass
class Device:
    guid: int
    description: str
    device_id: int
    is_switch: bool

    @property
    def id(self):
        return f"{'S' if self.is_switch else 'H'}-{self.guid:016x}"


class Tree:
    """A port is (device, number). Switches are named leaf1 and spine1, and adapters "node001 mlx5_0"."""

    def __init__(self, first_guid=0x0002C90300000000):
        self.devices, self.peers, self.rates, self._next = {}, {}, {}, first_guid

    def switch(self, name, device_id=QUANTUM, description=None):
        return self._add(name, description or f"MF0;{name}:MQM8700/U1", device_id, True)

    def adapter(self, name, device_id=CONNECTX_6, description=None):
        return self._add(name, description or name, device_id, False)

    def _add(self, name, description, device_id, is_switch):
        self._next += 0x10
        self.devices[name] = Device(self._next, description, device_id, is_switch)
        return name

    def connect(self, a, b, rate="4xHDR"):
        assert a not in self.peers and b not in self.peers
        self.peers.update({a: b, b: a})
        self.set_rate(a, rate)

    def set_rate(self, port, rate):
        self.rates[port] = self.rates[self.peers[port]] = rate

    def pull(self, port):
        """Returns the other end."""
        other = self.peers.pop(port)
        del self.peers[other]
        return other

    def swap(self, one, other):
        """Exchanges the plugs in these two ports."""
        far_one, far_other = self.pull(one), self.pull(other)
        self.connect(one, far_other)
        self.connect(other, far_one)

    def remove(self, name):
        for port in [port for port in self.peers if port[0] == name]:
            far = self.pull(port)[0]
            if not self.devices[far].is_switch:
                del self.devices[far]
        del self.devices[name]

    def cables(self):
        return [(a, b) for a, b in self.peers.items() if a < b and not any("aggregation" in end[0] for end in (a, b))]

    def dump(self):
        ports = {name: [] for name in self.devices}
        for name, number in sorted(self.peers, key=lambda port: port[1]):
            ports[name].append(number)
        shown = [name for name in self.devices if ports[name]]
        first = next(self.devices[name] for name in shown if not self.devices[name].is_switch)
        header = (
            f"#\n# Topology file: generated\n#\n# Initiated from node {first.guid:016x} port {first.guid + 1:016x}\n"
        )
        shown.sort(key=lambda name: not self.devices[name].is_switch)
        return header + "".join(self._record(name, ports[name]) for name in shown)

    def _record(self, name, numbers):
        device = self.devices[name]
        kind, own = ("Switch", "") if device.is_switch else ("Ca", "lid 0 lmc 0 ")
        lines = [
            f"\nvendid=0x2c9\ndevid={device.device_id:#x}\nsysimgguid={device.guid:#x}\n{kind.lower()}guid={device.guid:#x}",
            f'{kind}\t{max(numbers) + device.is_switch} "{device.id}"\t\t# "{device.description}"'
            + " enhanced port 0 lid 0 lmc 0" * device.is_switch,
        ]
        for number in numbers:
            far, far_number = self.peers[name, number]
            peer = self.devices[far]
            here, there = (
                "" if d.is_switch else f"({d.guid + n:x})" for d, n in ((device, number), (peer, far_number))
            )
            lines.append(
                f'[{number}]{here}\t"{peer.id}"[{far_number}]{there}\t\t'
                f'# {own}"{peer.description}" lid 0 {self.rates[name, number]}'
            )
        return "\n".join(lines) + "\n"

    def rows(self):
        """As a point-to-point sheet, in which a host's port 1 is mlx5_0."""

        def cells(name, number):
            host, _, card = name.partition(" mlx5_")
            return [host, int(card) + 1 if card else number]

        return [[*cells(*a), *cells(*b)] for a, b in self.cables()]

    def csv(self):
        return "A-Node,A-Port,Z-Node,Z-Port\n" + "".join(",".join(map(str, row)) + "\n" for row in self.rows())

    def topo(self):
        def words(name, number):
            host, _, card = name.partition(" ")
            return (f"HCA_mlx5_3 {host}", f"{card}/P{number}") if card else (f"MQM8700 {name}", f"P{number}")

        systems = {}
        for a, b in (each for cable in self.cables() for each in (cable, cable[::-1])):
            systems.setdefault(words(*a)[0], []).append(f"   {words(*a)[1]} -4x-50G-> {' '.join(words(*b))}\n")
        return "\n".join(f"{system}\n{''.join(lines)}" for system, lines in systems.items())


def fat_tree(hosts=16, rails=2, per_leaf=4, spines=4, cables=2, **options):
    """Each group of `per_leaf` hosts has a leaf for each rail. The uplinks follow the hosts' ports."""
    tree = Tree(**options)
    for spine in range(spines):
        tree.switch(f"spine{spine + 1}")
    for at in range(-(-hosts // per_leaf) * rails):
        (group, rail), leaf = divmod(at, rails), tree.switch(f"leaf{at + 1}")
        for host in range(group * per_leaf, min((group + 1) * per_leaf, hosts)):
            tree.connect((tree.adapter(f"node{host + 1:03} mlx5_{rail}"), 1), (leaf, host % per_leaf + 1))
        for uplink in range(spines * cables):
            spine, number = divmod(uplink, cables)
            tree.connect((leaf, per_leaf + uplink + 1), (f"spine{spine + 1}", at * cables + number + 1))
        inner = tree.adapter(f"aggregation{at}", AGGREGATION, "Mellanox Technologies Aggregation Node")
        tree.connect((inner, 1), (leaf, per_leaf + spines * cables + 2))
    return tree


def reviews_of(*texts, plan=None, baseline=None, owners=None):
    """Each text is a file. `plan` is a text too, or a plan."""
    dumps = [dump for at, text in enumerate(texts) for dump in read_dumps(f"dump{at}", text.split("\n"))]
    cabling = read_text_plan("plan", plan) if isinstance(plan, str) else plan
    return review(named_fabrics(dumps, owners or {}, {}), cabling, baseline)


def findings_of(*texts, **options):
    return [problem.finding for each in reviews_of(*texts, **options) for problem in each.problems]


def codes_of(*texts, **options):
    return [(finding.code, finding.severity) for finding in findings_of(*texts, **options)]
