"""The kernel's side of one sandbox: loaded modules, interfaces and links, and the /sys and /dev that show them."""

import errno
import itertools

from ..card import mlx4
from ..card.face import ACTIVE, DOWN, Interface, PortStatus, device_names, face, pci_home, smi_names
from ..card.mlx5 import pci as writable
from ..card.tree import Link, Tree
from ..fabric import node_name
from .standins.modprobe import DEPENDENCIES
from .vfs import VirtualFunctions

ATTRIBUTES = "/run/lab/attributes"


class Kernel:
    """Callers hold the rack's lock. `fabrics` gives the name and the Fabric of each port, by GUID."""

    def __init__(self, hostname, home, cards, fabrics):
        self.hostname, self.cards, self._fabrics = hostname, cards, fabrics
        self._home, self._sys, self._dev = home, Tree(home / "sys"), Tree(home / "dev")
        self.modules, self.interfaces, self.log = [], [], []
        self.indexes = itertools.count(2)
        self._port_type_array, self._nodes, self._removed = (), {}, {}
        self._named_by_address, self.vfs = False, VirtualFunctions(ATTRIBUTES)

    def halt(self):
        self.vfs.forget()
        self.modules, self.log, self._named_by_address = [], [], False
        self.refresh()

    def rename_devices(self):
        """Until the next boot, the RDMA devices have the names that rdma-core's udev rule gives them."""
        self._named_by_address = True
        self.draw()

    def load(self, module, options):
        if module not in self.modules:
            self.modules.append(module)
            if module == "mlx4_core":
                self._port_type_array = [int(each) for each in options.get("port_type_array", "0").split(",")]
                for card in (card for card in self.cards if card.model.driver == "mlx4"):
                    mlx4.load(card, self._port_type_array)
            self.refresh()

    def unload(self, module):
        if self._users(module):
            raise OSError(errno.EBUSY, f"Module {module} is in use.")
        if module in self.modules:
            self.modules.remove(module)
            if module == "mlx5_core":
                self.vfs.forget()
            self.refresh()

    def restart_card(self, pci):
        """The card's links drop, and its interfaces are made anew."""
        self._drop_links([port for card in self.cards if card.pci == pci for port in card.ports])

    def remove_card(self, pci):
        card = self._removed[pci] = self._card(pci)
        self.cards.remove(card)
        self._drop_links(card.ports)

    def restore_card(self, pci):
        self.cards = sorted([*self.cards, self._removed.pop(pci)], key=lambda card: card.pci)
        self.refresh()

    def move_cable(self, port, name, fabric):
        self._fabrics[port.guid][1].unlink(port.guid)
        self._fabrics[port.guid] = name, fabric
        self.refresh()

    def _drop_links(self, ports):
        self.vfs.forget(port.pci for port in ports)
        guids = [port.guid for port in ports]
        self.interfaces = [each for each in self.interfaces if each.guid not in guids]
        for guid in guids:
            self._fabrics[guid][1].unlink(guid)
        self.refresh()

    def refresh(self):
        """Bring links, interfaces and files in line with the cards and the modules."""
        for card, port in self.ports():
            driver, mode, fabric = card.model.driver, card.modes[port.index], self._fabrics[port.guid][1]
            needs = [f"{driver}_ib", "ib_ipoib"] if mode == "ib" else ["mlx4_en" if driver == "mlx4" else "mlx5_core"]
            if card.recovery or not set(needs) <= set(self.modules):
                self.interfaces = [each for each in self.interfaces if each.guid != port.guid]
            elif all(each.guid != port.guid for each in self.interfaces):
                self.interfaces.append(self._new_interface(port, mode))
            linked = mode == "ib" and self._has_device(card) and card.has_link(port)
            linked = linked and not card.model.manages_nvswitches
            (fabric.link if linked else fabric.unlink)(port.guid)
        self.draw()

    def draw(self):
        statuses = {port.guid: self.status(port) for _, port in self.ports()}
        files = face(self.cards, self.modules, statuses, self.interfaces, self.hostname, self._names())
        for card, port in self.ports():
            if (path := f"{pci_home(port.pci)}/mlx4_port{port.number}") in files:
                files[path] = Link(f"{ATTRIBUTES}/type@{card.pci}@{port.index}")
        for interface in self.interfaces:
            if (path := f"{files.get(f'class/net/{interface.name}')}/mode") in files:
                files[path] = Link(f"{ATTRIBUTES}/mode@{interface.name}")
        locked = any(card.lockdown for card in self.cards)
        files["kernel/security/lockdown"] = f"{'none [integrity]' if locked else '[none] integrity'} confidentiality"
        files |= {"class/net/": "", **{f"module/{name}/initstate": "live" for name in self.modules}}
        files |= writable.entries(self.cards, self.modules)
        files |= self.vfs.entries(self.cards) if "mlx5_core" in self.modules else {}
        classes, nodes = self._character_devices()
        self._sys.draw(files | classes)
        self._draw_nodes(nodes)
        for path in (path for path in files if path.endswith("/vpd")):
            (self._home / "sys" / path).chmod(0o600)
        lines = (
            f"{name} 65536 {len(users)} {''.join(f'{user},' for user in users) or '-'} Live 0x0000000000000000\n"
            for name, users in ((name, self._users(name)) for name in reversed(self.modules))
        )
        (self._home / "run/modules.new").write_text("".join(lines))
        (self._home / "run/modules.new").replace(self._home / "run/modules")

    def show(self, name):
        kind, owner, *index = name.split("@")
        if kind == "vfs":
            return self.vfs.show(owner, *index)
        if kind == "node":
            self._card(owner).record("open", node=index[0])
            return ""
        return self.interface(owner).mode if kind == "mode" else mlx4.show(self._card(owner), int(index[0]))

    def store(self, name, text):
        kind, owner, *index = name.split("@")
        if kind == "vfs":
            self.vfs.store(self.cards, owner, *index, text.strip())
            self.draw()
            return
        if kind == "mode":
            self.set_ipoib_mode(self.interface(owner), text.strip())
            self.draw()
            return
        try:
            if mlx4.store(self._card(owner), int(index[0]), text):
                self.restart_card(owner)
        except OSError as refusal:
            self.log.append(f"mlx4_core {owner}: {refusal.strerror}")
            raise

    def set_ipoib_mode(self, interface, mode):
        driver = next(card.model.driver for card, port in self.ports() if port.guid == interface.guid)
        if mode != "datagram" and (mode, driver) != ("connected", "mlx4"):
            raise OSError(errno.EINVAL, "Invalid argument")
        interface.mode, interface.mtu = mode, 65520 if mode == "connected" else min(interface.mtu, 2044)

    def interface(self, name):
        for interface in self.interfaces:
            if interface.name == name:
                return interface
        raise OSError(errno.ENODEV, f'Cannot find device "{name}"')

    def ports(self):
        return [(card, port) for card in self.cards for port in card.ports]

    def status(self, port):
        if any(card.pci[:-1] == port.pci[:-1] and card.model.manages_nvswitches for card in self.cards):
            return PortStatus(ACTIVE, port.index + 1, 1)  # NVIDIA's own subnet manager has set it up
        return self._fabrics[port.guid][1].statuses[port.guid]

    def linked_statuses(self):
        return [status for _, port in self.ports() if (status := self.status(port)).state != DOWN]

    def _names(self):
        names = device_names(self.cards)
        for card, port in self.ports() if self._named_by_address else ():
            prefix = "ib" if card.modes[port.index] == "ib" else "roce"
            function = f"f{port.pci[-1]}" if len({each.pci for each in card.ports}) > 1 else ""
            names[port.pci] = f"{prefix}p{int(port.pci[5:7], 16)}s0{function}"
        return names

    def _new_interface(self, port, mode):
        taken = {each.name for each in self.interfaces}
        name = next(f"{mode}{number}" for number in itertools.count() if f"{mode}{number}" not in taken)
        if mode == "ib":
            return Interface(name, port.guid, next(self.indexes), 2044)
        return Interface(name, port.guid, next(self.indexes), up=True)  # as the site's own configuration would

    def _character_devices(self):
        """What ib_uverbs, ib_umad and rdma_ucm add to /sys and to /dev/infiniband."""
        files, nodes, names = {}, {}, self._names()
        ports = [(card, port) for card, port in self.ports() if self._has_device(card)]
        if "ib_uverbs" in self.modules:
            files["class/infiniband_verbs/abi_version"] = 6
            for number, (pci, card) in enumerate({port.pci: card for card, port in ports}.items()):
                home = f"class/infiniband_verbs/uverbs{number}"
                files |= {f"{home}/ibdev": names[pci], f"{home}/abi_version": 1, f"{home}/device": Link(pci_home(pci))}
                nodes |= _node(card, f"uverbs{number}", "")
        if "ib_umad" in self.modules:
            files["class/infiniband_mad/abi_version"] = 5
            agents = enumerate(self._management_ports(ports, names))
            for (number, (card, device, port, way_in)), kind in itertools.product(agents, ("umad", "issm")):
                home = f"class/infiniband_mad/{kind}{number}"
                files |= {f"{home}/ibdev": device, f"{home}/port": port}
                nodes |= _node(card, f"{kind}{number}", way_in.format(kind=kind))
        if "rdma_ucm" in self.modules:
            nodes["rdma_cm"] = ""
        return files, nodes

    def _management_ports(self, ports, names):
        """Each with its card, device, number and way into the fabric. A multi-plane port has only its SMI device's."""
        smi = smi_names(self.cards)
        for card, port in ports:
            way_in = f"/run/lab/gateways/{self._fabrics[port.guid][0]} {{kind}}:{node_name(port.guid)}"
            has_own = card.modes[port.index] == "ib" and port.pci not in smi
            yield card, names[port.pci], port.number, way_in if has_own else ""
            for plane in range(card.model.planes if port.pci in smi else 0):
                yield card, smi[port.pci], plane + 1, way_in

    def _draw_nodes(self, nodes):
        self._dev.draw({f"infiniband/{name}": text for name, text in nodes.items()})
        for name in (
            name for name, text in nodes.items() if self._nodes.get(name) != text and not isinstance(text, Link)
        ):
            (self._home / "dev/infiniband" / name).chmod(0o600 if name.startswith(("umad", "issm")) else 0o666)
        self._nodes = nodes

    def _has_device(self, card):
        return f"{card.model.driver}_ib" in self.modules and not card.recovery

    def _card(self, pci):
        return next(card for card in self.cards if card.pci == pci)

    def _users(self, module):
        return [name for name in self.modules if module in DEPENDENCIES[name]]


def _node(card, name, text):
    """Whoever opens a device node of the card that manages NVSwitches leaves an entry in its log."""
    return {name: Link(f"{ATTRIBUTES}/node@{card.pci}@{name}") if card.model.manages_nvswitches else text}
