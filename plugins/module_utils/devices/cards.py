"""Reads the cards on the PCI bus, whether or not a driver has brought them up."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from ..base.hardware import MODELS, PHYSICAL, VIRTUAL
from ..evidence import values
from ..evidence.evidence import Evidence
from ..evidence.rows import FUNCTION, Entries, Links, Texts
from ..evidence.scopes import PCI, function_id, rdma_functions
from . import pcie
from .pcie import PcieLink
from .ports import Port, card_address

_HERE = f"{PCI}/{{pci}}"

ROWS = (
    *pcie.ROWS,
    Texts((f"{_HERE}/numa_node",), each=FUNCTION),
    Links((f"{_HERE}/driver",), each=FUNCTION),
    Entries((f"{_HERE}/net/*",), each=FUNCTION),
)


class Card(NamedTuple):
    """`kind` is physical, virtual or recovery. `firmware` is the version that runs. `bound`: it has a driver.

    `bottleneck` is a link on the way to the processor that is narrower than `pcie`, the card's own.
    """

    pci: str
    functions: List[str]
    devices: List[str]
    netdevs: List[str]
    kind: str = PHYSICAL
    pci_id: Optional[str] = None
    model: Optional[str] = None
    family: Optional[str] = None
    driver: Optional[str] = None
    bound: Optional[bool] = None
    parent: Optional[str] = None
    psid: Optional[str] = None
    firmware: Optional[str] = None
    numa_node: Optional[int] = None
    pcie: PcieLink = PcieLink()
    bottleneck: Optional[PcieLink] = None


def read_cards(evidence: Evidence, ports: Sequence[Port]) -> List[Card]:
    functions: Dict[str, List[str]] = {}
    for pci in rdma_functions(evidence):
        functions.setdefault(card_address(pci, MODELS.get(function_id(evidence, pci) or "")), []).append(pci)
    return [
        _read_card(evidence, address, members, [port for port in ports if port.card == address])
        for address, members in functions.items()
    ]


def _read_card(evidence: Evidence, address: str, functions: List[str], ports: Sequence[Port]) -> Card:
    here = f"{PCI}/{functions[0]}"
    identity = function_id(evidence, functions[0])
    model = MODELS.get(identity or "")
    parent = evidence.links.get(f"{here}/physfn")
    numa_node = values.integer(evidence.value(f"{here}/numa_node"))
    return Card(
        pci=address,
        functions=functions,
        devices=sorted({port.device for port in ports}),
        netdevs=[name for pci in functions for name in evidence.children(f"{PCI}/{pci}/net")],
        kind=VIRTUAL if parent else model.kind if model else PHYSICAL,
        pci_id=identity,
        model=model.name if model else None,
        family=model.family if model else None,
        driver=evidence.links.get(f"{here}/driver"),
        bound=evidence.exists(f"{here}/driver"),
        parent=parent,
        psid=ports[0].psid if ports else None,
        firmware=ports[0].firmware if ports else None,
        numa_node=None if numa_node == -1 else numa_node,
        pcie=pcie.read_link(evidence, functions[0]),
        bottleneck=pcie.read_bottleneck(evidence, functions[0]),
    )
