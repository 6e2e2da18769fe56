"""A rack of sandboxes on a simulated fabric. docs/lab.md shows its use."""

import contextlib
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from . import election
from .card.face import ACTIVE
from .card.state import Card
from .fabric import Fabric
from .images import GUID
from .sandbox import base
from .sandbox.gateway import Gateway
from .sandbox.host import CHECKOUT, Host

ANSIBLE_CONFIGURATION = """[defaults]
collections_path = {collections}
forks = 32
local_tmp = {folder}/ansible
[connection]
pipelining = true
[ssh_connection]
control_path_dir = {folder}/control
"""
SSH_CONFIGURATION = """Host *
  User root
  IdentityFile {folder}/key
  IdentitiesOnly yes
  IdentityAgent none
  UserKnownHostsFile {folder}/known_hosts
  StrictHostKeyChecking yes
  BatchMode yes
"""


class CardSpec:
    """A model of card/models.py. The options are those of `Card.create`; cards of one `fabric` share a subnet."""

    def __init__(self, model="ConnectX-6", *, fabric="main", guid=None, **options):
        self.model, self.fabric, self.guid, self.options = model, fabric, guid, options


@dataclass
class HostSpec:
    """`installed`: the RDMA stack and mstflint are there and loaded. `packages` are there too, but not started."""

    name: str
    cards: list = field(default_factory=lambda: [CardSpec()])
    installed: bool = True
    os: str = "debian"  # or "rocky", "opensuse"
    packages: tuple = ()


def why_unavailable():
    """What keeps sandboxes from running here, or None."""
    if os.geteuid():
        return "sandboxes need root"
    return None if os.path.exists("/dev/fuse") else "sandboxes need /dev/fuse"


class Rack:
    """`hosts` are HostSpecs, or a count of hosts named node01 and on, each with one ConnectX-6 and its stack.

    With `keep_bytecode`, hosts compile Ansible's modules only once. Real hosts do not: leave it off to compare times.
    """

    def __init__(self, hosts=2, *, keep_bytecode=False):
        self._keep_bytecode = keep_bytecode
        self._specs = [HostSpec(f"node{n + 1:02}") for n in range(hosts)] if isinstance(hosts, int) else hosts
        self.hosts, self.fabrics = {}, {}
        self._lock, self._cleanup, self._owners = threading.RLock(), contextlib.ExitStack(), {}

    def __enter__(self):
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def __getitem__(self, host):
        """Takes a name or the host itself, and so does every method that takes a host."""
        return host if isinstance(host, Host) else self.hosts[host]

    def __iter__(self):
        return iter(self.hosts.values())

    def write_inventory(self, group_vars=None, host_vars=None, groups=None, python="/usr/bin/python3"):
        """`group_vars` are those of all hosts. A group is a list of names, or {"hosts": [...], "vars": {...}}."""
        access = {
            "ansible_user": "root",
            "ansible_ssh_private_key_file": str(self.key),
            "ansible_ssh_common_args": f"-F {self.ssh_config}",
            "ansible_python_interpreter": str(python),
        }
        hosts = {
            host.name: {"ansible_host": "127.0.0.1", "ansible_port": host.port, **(host_vars or {}).get(host.name, {})}
            for host in self
        }
        groups = {name: each if isinstance(each, dict) else {"hosts": each} for name, each in (groups or {}).items()}
        children = {name: {**group, "hosts": dict.fromkeys(group["hosts"])} for name, group in groups.items()}
        everything = {"hosts": hosts, "vars": access | (group_vars or {}), "children": children}
        self.inventory.write_text(json.dumps({"all": everything}, indent=2, default=str))
        return self.inventory

    def playbook(self, playbook, *options, program=None, env=None, timeout=600):
        """Run ansible-playbook, or another `program`, in the rack's folder. Errors are in `stdout` too."""
        program = program or Path(sys.executable).with_name("ansible-playbook")
        return subprocess.run(
            [program, "-i", self.inventory, playbook, *options],
            cwd=self.inventory.parent,
            env=self.environment | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=timeout,
        )

    def module(self, host, name, arguments=None, *, check=False, diff=False):
        """Run one of the collection's modules on a host, without Ansible's controller, and return its result."""
        result = self[host].run(
            self.module_command(name), stdin=self.module_input(arguments, check=check, diff=diff), check=False
        )
        try:
            return json.loads(result.stdout)
        except ValueError:
            raise AssertionError(f"{name} gave {result.returncode}:\n{result.stdout}{result.stderr}") from None

    @staticmethod
    def module_command(name):
        """With `module_input`, for a test that starts a module itself, to kill it half way."""
        module = f"ansible_collections.linkup.rdma.plugins.modules.{name}"
        return ["env", f"PYTHONPATH={CHECKOUT / 'collections'}", sys.executable, "-m", module]

    @staticmethod
    def module_input(arguments=None, *, check=False, diff=False):
        modes = {"_ansible_check_mode": check, "_ansible_diff": diff}
        return json.dumps({"ANSIBLE_MODULE_ARGS": (arguments or {}) | modes}, default=str)

    def pull_cable(self, host, card=0, port=0):
        card = self[host].cards[card]
        card.set(uncabled=[*card.uncabled, port])

    def restore_cable(self, host, card=0, port=0):
        card = self[host].cards[card]
        card.set(uncabled=[each for each in card.uncabled if each != port])

    def move_cable(self, host, fabric, card=0, port=0):
        with self._lock:
            self[host].kernel.move_cable(self[host].cards[card].ports[port], fabric, self.fabrics[fabric])

    def remove_card(self, host, card=0):
        """It falls off the bus. The other cards' devices are numbered anew, as after a boot."""
        with self._lock:
            self[host].kernel.remove_card(self[host].cards[card].pci)

    def restore_card(self, host, card=0):
        with self._lock:
            self[host].kernel.restore_card(self[host].cards[card].pci)

    def start_subnet_manager(self, host):
        """Start the packaged opensm as it comes, and wait until a master is elected and every link is ACTIVE."""
        host = self[host]
        host.install("opensm")
        host.run("systemctl enable --now opensm")
        self.wait_until_active()
        wait_until(lambda: election.is_decided(host), 120)

    def wait_until_active(self, timeout=30):
        def all_active():
            with self._lock:
                return all(status.state == ACTIVE for host in self for status in host.kernel.linked_statuses())

        wait_until(all_active, timeout)

    def _start(self):
        _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # a host holds five, and 1,024 is a usual limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
        # In memory, since overlayfs cannot keep its upper layer on every file system.
        self.folder = Path(tempfile.mkdtemp(prefix="linkup-", dir="/dev/shm"))
        self._cleanup.callback(shutil.rmtree, self.folder)
        self.key, self.known_hosts, self.ssh_config = (self.folder / n for n in ("key", "known_hosts", "ssh_config"))
        self.inventory = self.folder / "site/inventory.json"
        for name in ("site", "gateways", "wire"):
            (self.folder / name).mkdir()
        (self.folder / "wire").chmod(0o1777)  # where the libibverbs stand-ins of all hosts and users meet
        base.build(self.folder)
        if self._keep_bytecode:
            base.keep_zipped_bytecode(self.folder)
        addresses, fabric_names = self._make_cards()
        for name in dict.fromkeys(fabric_names.values()):
            # The other fabrics' ports stay unlinked, until a test moves their cables.
            guids = sorted(fabric_names, key=lambda guid: fabric_names[guid] != name)
            self.fabrics[name] = fabric = Fabric(self.folder, guids, self._port_changed, lock=self._lock)
            self._cleanup.callback(fabric.stop)
            self._cleanup.callback(Gateway(self.folder / "gateways" / name, fabric.server).stop)
        fabrics = {guid: (name, self.fabrics[name]) for guid, name in fabric_names.items()}
        self._cleanup.callback(self._on_each, Host.retire)
        for spec in self._specs:
            self.hosts[spec.name] = Host(spec, self.folder, addresses[spec.name], fabrics, self._lock)
        self._write_client_files()
        self._on_each(Host.power_on)

    def _make_cards(self):
        addresses, fabric_names = {}, {}
        for host_number, spec in enumerate(self._specs):
            addresses[spec.name] = [f"0000:{0x41 + slot:02x}:00.0" for slot in range(len(spec.cards))]
            for slot, (pci, wanted) in enumerate(zip(addresses[spec.name], spec.cards, strict=True)):
                guid = wanted.guid or GUID + (host_number << 8) + (slot << 4)
                folder = self.folder / "hosts" / spec.name / "run/cards"
                for port in Card.create(folder, pci, guid, wanted.model, **wanted.options).ports:
                    fabric_names[port.guid], self._owners[port.guid] = wanted.fabric, spec.name
        return addresses, fabric_names

    def _write_client_files(self):
        host_key = (self.folder / "host_key.pub").read_text()
        self.known_hosts.write_text("".join(f"[127.0.0.1]:{host.port} {host_key}" for host in self))
        aliases = "".join(f"Host {host.name}\n  HostName 127.0.0.1\n  Port {host.port}\n" for host in self)
        self.ssh_config.write_text(aliases + SSH_CONFIGURATION.format(folder=self.folder))
        configuration = self.folder / "ansible.cfg"
        configuration.write_text(ANSIBLE_CONFIGURATION.format(folder=self.folder, collections=CHECKOUT / "collections"))
        self.environment = os.environ | {"ANSIBLE_CONFIG": str(configuration), "LC_ALL": "C.UTF-8"}
        self.write_inventory()

    def _port_changed(self, guid, _status):
        self[self._owners[guid]].kernel.draw()

    def _on_each(self, action):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(action, self))


def wait_until(condition, timeout=30):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"{condition.__name__} was not true within {timeout} s")
        time.sleep(0.05)
    return value
