"""The virtual functions of a sandbox's mlx5 cards: their PCI side, and what `ip link` sets. They have no ports."""

import errno
import os

from ..card.face import pci_home
from ..card.tree import Link

ZERO_GUID, ZERO_MAC = ":".join(["00"] * 8), ":".join(["00"] * 6)
_DRIVER = "bus/pci/drivers/mlx5_core"


class VirtualFunctions:
    def __init__(self, attributes):
        self._attributes, self._vfs, self._autoprobe = attributes, {}, {}

    def forget(self, functions=None):
        """As a reset does, or for all functions an unloaded driver."""
        for pci in list(self._vfs) if functions is None else functions:
            self._vfs.pop(pci, None)

    def entries(self, cards):
        """For `Tree.draw`. Only a card whose running firmware has SR-IOV on gets any."""
        files = {}
        for card, pci in ((each, port.pci) for each in cards if _limit(each) for port in each.ports):
            home = pci_home(pci)
            files[f"{home}/sriov_totalvfs"] = _limit(card)
            files["bus/pci/drivers_probe"] = Link(f"{self._attributes}/vfs@all@probe")
            for name in ("numvfs", "drivers_autoprobe"):
                files[f"{home}/sriov_{name}"] = Link(f"{self._attributes}/vfs@{pci}@{name}")
            for number, vf in enumerate(self._vfs.get(pci, ())):
                own = f"{home.rpartition('/')[0]}/{vf['pci']}"
                files |= {f"{own}/vendor": "0x15b3", f"{own}/device": "0x101e", f"{own}/physfn": Link(home)}
                files |= {f"{own}/driver": Link(_DRIVER)} if vf["bound"] else {}
                files |= {f"bus/pci/devices/{vf['pci']}": Link(own), f"{home}/virtfn{number}": Link(own)}
        return files

    def show(self, pci, name):
        return len(self._vfs.get(pci, ())) if name == "numvfs" else self._autoprobe.get(pci, "1")

    def store(self, cards, pci, name, text):
        if name == "drivers_autoprobe":
            self._autoprobe[pci] = text
        elif name == "probe":
            for parent, vf in ((parent, vf) for parent, vfs in self._vfs.items() for vf in vfs if vf["pci"] == text):
                vf["bound"] = vf["bound"] or self.show(parent, "drivers_autoprobe") == "1"
        else:
            self._set_count(next(card for card in cards if card.pci[:-1] == pci[:-1]), pci, int(text))

    def set(self, pci, number, name, value):
        if int(number) >= len(self._vfs.get(pci, ())):
            raise OSError(errno.EINVAL, "RTNETLINK answers: Invalid argument")
        self._vfs[pci][int(number)][name] = value

    def listing(self, pci, is_infiniband):
        """The end of the function's line in `ip -o link show`."""
        form = "link/infiniband, NODE_GUID {node_guid}, PORT_GUID {port_guid}" if is_infiniband else "link/ether {mac}"
        return "".join(
            f"\\    vf {number}     {form.format(**vf)}, link-state {vf['state']}, trust off"
            for number, vf in enumerate(self._vfs.get(pci, ()))
        )

    def _set_count(self, card, pci, count):
        present = len(self._vfs.get(pci, ()))
        if count > _limit(card) or (count and present and count != present):
            refusal = errno.ERANGE if count > _limit(card) else errno.EBUSY
            raise OSError(refusal, os.strerror(refusal))
        if count != present:
            new = {"node_guid": ZERO_GUID, "port_guid": ZERO_GUID, "mac": ZERO_MAC}
            new |= {"state": "disable" if card.modes[int(pci[-1])] == "ib" else "auto"}
            new |= {"bound": self.show(pci, "drivers_autoprobe") == "1"}
            first = 8 + 120 * int(pci[-1])
            addresses = (f"{pci[:8]}{each // 8:02x}.{each % 8}" for each in range(first, first + count))
            self._vfs[pci] = [{"pci": address, **new} for address in addresses]


def _limit(card):
    settings = card.settings
    return settings.get("NUM_OF_VFS", 0) if settings.get("SRIOV_EN") else 0
