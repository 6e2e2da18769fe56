"""What the controller asks of the probe's modules, and what they answer."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Tuple

from ...base.finding import Finding
from ...base.operations import Nothing, Operation
from ...devices.port_record import RecordedPort
from .addressing import INFINIBAND, IWARP, ROCE_V2
from .installed import PATH as INSTALLED_PROBE

__all__ = ["INFINIBAND", "INSTALLED_PROBE", "IWARP", "ROCE_V2"]

OFFER, ANSWER, EXCHANGE, CLOSE = "offer", "answer", "exchange", "close"
OPEN, CONNECT, PING, START, READ = "open", "connect", "ping", "start", "read"
# Whom a step blames for a failure.
THIS_END, OTHER_END = "this-end", "other-end"


class ProbeArgs(NamedTuple):
    """The options of the probe module. `ports` is shaped like rdma_ports."""

    ports: Optional[List[Dict[str, Any]]] = None
    recorded: Optional[bool] = None
    link_checks: bool = True
    for_peers: bool = False
    level: str = "quick"
    duration: Optional[float] = None
    wait: float = 0
    timeout: float = 20
    user: Optional[str] = None
    addresses: Sequence[str] = ()
    traffic_class: Optional[int] = None


class ProbedPort(NamedTuple):
    """One port's result. A field is None if the probe did not get that far."""

    device: str
    port: int
    proven: bool
    level: str = "quick"
    numa_node: Optional[int] = None
    transport: Optional[str] = None
    mtu: Optional[int] = None
    gid: Optional[str] = None
    gid_index: Optional[int] = None
    traffic_class: Optional[int] = None
    lid: Optional[int] = None
    pkeys: Optional[List[str]] = None
    pkey: Optional[str] = None
    pkey_index: Optional[int] = None
    operations: Optional[List[str]] = None
    sizes: Optional[List[int]] = None
    bandwidth_gbps: Optional[float] = None
    bytes_moved: Optional[int] = None
    seconds: Optional[float] = None
    counters: Optional[Dict[str, int]] = None
    ceiling_gbps: Optional[float] = None
    network: Optional[str] = None
    ready_for_peer: Optional[bool] = None

    @property
    def name(self) -> str:
        return f"{self.device}/{self.port}"

    def as_json(self) -> Dict[str, Any]:
        """The public form, in which a key is absent if the probe did not get that far."""
        nullable = ["numa_node", "ceiling_gbps"] if self.bandwidth_gbps is not None else []
        if self.transport == ROCE_V2 and self.ready_for_peer is not None:
            nullable.append("network")
        return {key: value for key, value in self._asdict().items() if value is not None or key in nullable}


class ProbeResult(NamedTuple):
    """`ports` is None if the module did not run."""

    ports: Optional[List[ProbedPort]] = None


class PeerLink(NamedTuple):
    """One end of a connection between hosts. `partner` is the other end's host, device and port.

    A step is given `other`, which is the `end` that the partner's step returned.
    """

    device: str
    port: int
    partner: Tuple[str, str, int]
    partition: str
    other: Optional[Dict[str, Any]] = None


class Echo(NamedTuple):
    """What came of the datagrams that a caller sent along a RoCE path, and the callee sent back.

    For each direction, it has the DSCP that was sent and all that arrived.
    """

    sent: int
    lost: int
    dscp_out: int
    seen_there: List[int]
    dscp_back: int
    seen_here: List[int]


class LinkResult(NamedTuple):
    """What came of a PeerLink. Either host may be the cause of a `failure`, unless the step `blames` one."""

    device: str
    port: int
    partner: Tuple[str, str, int]
    partition: str
    end: Optional[Dict[str, Any]] = None
    proven: bool = False
    failure: Optional[Finding] = None
    mtu: Optional[int] = None
    operations: Optional[List[str]] = None
    sizes: Optional[List[int]] = None
    blames: Optional[str] = None
    echo: Optional[Echo] = None


class PeerArgs(NamedTuple):
    step: str
    links: Sequence[PeerLink] = ()
    session: Optional[str] = None
    ports: Optional[List[Dict[str, Any]]] = None
    timeout: float = 20
    user: Optional[str] = None
    addresses: Sequence[str] = ()
    traffic_class: Optional[int] = None


class PeerResult(NamedTuple):
    """`counters` has, by RoCE port, those of its priorities: from before the test, or after it for the last steps."""

    session: Optional[str] = None
    links: Sequence[LinkResult] = ()
    counters: Mapping[str, Mapping[str, int]] = {}


class StreamOrder(NamedTuple):
    """`partner` is the other port's host, device and port. It is only returned."""

    partner: Optional[Tuple[str, str, int]] = None
    other: Optional[Dict[str, Any]] = None
    partition: Optional[int] = None


class StreamArgs(NamedTuple):
    """The options of the probe_stream module. `orders` is by port name."""

    step: str
    orders: Dict[str, StreamOrder]
    session: Optional[str] = None
    seconds: float = 0
    label: Optional[str] = None
    ports: Optional[List[Dict[str, Any]]] = None
    timeout: float = 20
    user: Optional[str] = None
    addresses: Sequence[str] = ()
    traffic_class: Optional[int] = None


class StreamedPort(NamedTuple):
    """`gbps` is what the port sent. A port without an `end` takes no further part."""

    end: Optional[Dict[str, Any]] = None
    partner: Optional[Tuple[str, str, int]] = None
    gbps: Optional[float] = None
    latency_us: Optional[float] = None
    ceiling_gbps: Optional[float] = None
    failure: Optional[str] = None


class StreamResult(NamedTuple):
    session: Optional[str] = None
    ports: Dict[str, StreamedPort] = {}  # noqa: RUF012
    label: Optional[str] = None


class RecordArgs(NamedTuple):
    """linkup-probe is uploaded only for `install`."""

    ports: List[RecordedPort]
    install: bool = False


PROBE = Operation("probe", ProbeArgs, ProbeResult, read_only=True)
PROBE_PEER = Operation("probe_peer", PeerArgs, PeerResult, read_only=True)
PROBE_STREAM = Operation("probe_stream", StreamArgs, StreamResult, read_only=True)
RECORD = Operation("port_record", RecordArgs, Nothing)
