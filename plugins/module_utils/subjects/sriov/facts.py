"""Reads each physical function's limit on virtual functions, and the VFs that it has."""

import re
from typing import Dict, List, NamedTuple, Optional

from ...devices.ports import OWN_VFS
from ...devices.survey import FactReader
from ...evidence.evidence import Evidence
from ...evidence.rows import FUNCTION, Command, Entries, Links, Texts
from ...evidence.scopes import PCI
from ...evidence.values import integer

TOPIC = "sriov"

_HERE = f"{PCI}/{{pci}}"
# The way there and back leads to the same directory. It spares a function without VFs the listing of that.
_WITH_VFS = "virtfn0/physfn"
_VF = f"{_HERE}/{_WITH_VFS}/virtfn*"
# The text, since ip's JSON is newer than some supported hosts.
_LINKS = Command("ip-vfs", ("ip",), ("-o", "link", "show"), topic=TOPIC, lines=" vf [0-9]")
ROWS = (
    Texts((f"{_HERE}/sriov_totalvfs",), each=FUNCTION),
    Texts((f"{OWN_VFS}/*",)),
    Links((f"{_HERE}/iommu_group", _VF, f"{_VF}/driver"), each=FUNCTION),
    Entries((f"{_VF}/net", f"{_VF}/net/*", f"{_VF}/net/*/upper_*"), each=FUNCTION),
    _LINKS,
)


class Vf(NamedTuple):
    """`identities` and `link` are what the physical function's driver was told, as far as `ip` shows that.

    One that is `taken` is for a guest, or has its interface in a container, a bond or a bridge.
    """

    number: int
    pci: str
    driver: Optional[str]
    taken: bool
    identities: List[str]
    link: Optional[str]


class Function(NamedTuple):
    """A physical function. `limit` is None if it has no SR-IOV capability, and `interface` is the one for `ip`.

    `applied` is what Linkup last set here during this boot.
    """

    limit: Optional[int] = None
    vfs: List[Vf] = []  # noqa: RUF012
    interface: Optional[str] = None
    has_iommu: Optional[bool] = None
    applied: Optional[str] = None


class Facts(NamedTuple):
    """`functions` has those that can have VFs, by PCI address."""

    functions: Dict[str, Function]


def is_for_guests(driver: Optional[str]) -> bool:
    return "vfio" in (driver or "") or driver in ("pciback", "pci-stub")


def read(evidence: Evidence) -> Facts:
    output = evidence.output(_LINKS.name)
    listings = dict(re.findall(r"(?m)^[0-9]+: ([^\s:@]+)(.*)$", output.stdout if output else ""))
    capable = (pci for pci in evidence.children(PCI) if evidence.value(f"{PCI}/{pci}/sriov_totalvfs"))
    return Facts({pci: _read_function(evidence, pci, listings) for pci in capable})


def _read_function(evidence: Evidence, pci: str, listings: Dict[str, str]) -> Function:
    here = f"{PCI}/{pci}"
    # IPoIB children and representors are here too. Only the function's own interface and its children list the VFs.
    names = sorted(evidence.children(f"{here}/net"), key=lambda name: (name not in listings, len(name)))
    entries = dict(re.findall(r"\\\s+vf ([0-9]+) ([^\\]*)", listings.get(names[0], "") if names else ""))
    numbers = (
        name[len("virtfn") :]
        for name in evidence.children(f"{here}/{_WITH_VFS}")
        if re.fullmatch("virtfn[0-9]{1,5}", name)
    )
    return Function(
        limit=integer(evidence.value(f"{here}/sriov_totalvfs")),
        vfs=sorted(_read_vf(evidence, here, int(number), entries.get(number, "")) for number in numbers),
        interface=names[0] if names else None,
        has_iommu=evidence.exists(f"{here}/iommu_group"),
        applied=evidence.value(f"{OWN_VFS}/{pci}"),
    )


def _read_vf(evidence: Evidence, parent: str, number: int, entry: str) -> Vf:
    here = f"{parent}/{_WITH_VFS}/virtfn{number}"
    driver, interfaces = evidence.links.get(f"{here}/driver"), evidence.children(f"{here}/net")
    # An interface in another network namespace cannot be seen from here, but leaves its directory.
    is_moved = bool(evidence.exists(f"{here}/net")) and not interfaces
    has_upper = any(evidence.children(f"{here}/net/{name}") for name in interfaces)
    guids = re.findall(r"(?:NODE|PORT)_GUID ((?:[0-9a-f]{2}:){7}[0-9a-f]{2})", entry)
    macs = re.findall(r"(?:link/ether|MAC) ((?:[0-9a-f]{2}:){5}[0-9a-f]{2})\b", entry)
    link = re.search(r"link-state (\w+)", entry)
    taken = is_for_guests(driver) or is_moved or has_upper
    return Vf(number, evidence.links.get(here, ""), driver, taken, guids or macs, link.group(1) if link else None)


SRIOV_FACTS = FactReader("sriov", Facts, ROWS, lambda evidence, _: read(evidence))
