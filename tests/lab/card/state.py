"""What a card holds. It lives in a file, so that tests, tools and the kernel's side all see one card."""

import fcntl
import json
import os
import time
from collections import namedtuple

from .models import MODELS

# `index` counts the card's ports from 0; `number` is the port's number on its RDMA device.
Port = namedtuple("Port", "index pci number guid")

STEPS = ("before-burn", "during-burn", "after-burn", "before-set", "after-set", "before-reset", "after-reset")

KNOBS = {
    "burn_seconds": 0,
    "faults": {},  # a step of STEPS: "fail" or "die" (SIGKILL), which strike once, or "hang" (until it is removed)
    "bad_versions": [],  # firmware that, once running, leaves every port down
    "bad_settings": {},  # the same for a setting that runs with this number
    "refused_settings": [],  # mlx5: the firmware refuses the record that would change one of these
    "uncabled": [],  # indexes of the ports without a cable
    "locked": False,  # another program holds the flash semaphore
    "updating": False,  # mlx5: the BMC is sending an image. A tool that cancels that leaves "cancel" in the log
    "lockdown": False,  # the kernel is locked down, as under Secure Boot
    "recovery": False,  # the card booted without firmware ("livefish")
    "failsafe": True,  # FS2 only
    "secure": False,  # mlx5: it takes only signed images, and its flash cannot be read
    "stuck_until": None,  # "reboot" or "power-cycle": nothing less applies a new setting
    "forgets": False,  # a restart puts the old settings back, as a BMC that manages the card may
    "old_layout": False,  # FS4: a burn must first realign the flash, which is not failsafe, and here fails
    "can_reset": True,  # whether the firmware offers reset level 3
    "driver_resets": True,  # whether it offers to have the driver carry that out (--sync 1)
    "mixed_ports": True,  # mlx4: whether the two ports may differ in protocol (DPDP)
    "mstconfig_refuses": False,  # as mstconfig 4.26 and later do a ConnectX-3
    "rate": None,  # in place of the model's, such as "50 Gb/sec (1X HDR)"
}


class Card:
    """A live view: every attribute is read from the card's file when it is asked for.

    On flash: `version`, `psid`, `guid`, `bootable`, `next_link_types`, `next_settings`.
    Loaded from there at the last reset: `running`, `running_psid`, `link_types`, `settings`.
    Settings are numbers by name, such as NAME_P1, NAME[2], or NAME@1 for function 1. One at its default is left out.
    Chosen by the mlx4 driver over those: `port_types`, `sensing`, `refused_types`.
    What was done to it: `log`; and `accesses`, the name of each firmware tool that opened it, if only to ask.
    """

    def __init__(self, folder, pci):
        self.pci = pci
        self._path = f"{folder}/{pci}.json"

    @classmethod
    def create(cls, folder, pci, guid, model="ConnectX-6", *, version=None, psid=None, mode=None, ports=None, **knobs):
        """`mode` is "ib" or "eth", or a list with one for each port."""
        board = MODELS[model]
        mode = mode or board.protocols[0]
        modes = [mode] * (ports or board.ports) if isinstance(mode, str) else list(mode)
        flash = {"version": version or board.old, "psid": psid or board.psid, "guid": guid, "bootable": True}
        settings = {"settings": {}, "next_settings": {}}
        loaded = {"running": flash["version"], "running_psid": flash["psid"], "link_types": modes}
        driver = {"port_types": None, "sensing": [], "refused_types": {}}
        card = cls(folder, pci)
        os.makedirs(folder, exist_ok=True)
        history = {"log": [], "accesses": []}
        card._write(
            {"name": model, "next_link_types": modes, **history, **flash, **loaded, **driver, **settings, **KNOBS}
        )
        card.set(**knobs)
        return card

    def __getattr__(self, name):
        try:
            return self._read()[name]
        except KeyError:
            raise AttributeError(name) from None

    def read(self, *names):
        """Several attributes, with one read of the file."""
        state = self._read()
        return [state[name] for name in names]

    @property
    def model(self):
        return MODELS[self.name]

    @property
    def flash(self):
        """All that survives a power cycle, for comparing before and after."""
        state = self._read()
        return {
            key: state[key]
            for key in ("version", "psid", "guid", "bootable", "failsafe", "next_link_types", "next_settings")
        }

    @property
    def ports(self):
        """mlx4 has all ports on one PCI function; mlx5 has a function for each."""
        guid, indexes = self.guid, range(len(self.link_types))
        if self.model.driver == "mlx4":
            return [Port(index, self.pci, index + 1, guid + index + 1) for index in indexes]
        return [Port(index, f"{self.pci[:-1]}{index}", 1, guid + index) for index in indexes]

    @property
    def modes(self):
        """The protocol that each port speaks now. An auto-sensing port finds the lab's InfiniBand switch."""
        return self.port_types or ["ib" if kind == "auto" else kind for kind in self.link_types]

    def has_link(self, port):
        uncabled, running, bad, settings, bad_settings = self.read(
            "uncabled", "running", "bad_versions", "settings", "bad_settings"
        )
        return port.index not in uncabled and running not in bad and not settings.items() & bad_settings.items()

    def count(self, action):
        """How many of "burn", "set", "reset", "reboot", "cancel" or "port-type" were begun, finished or not."""
        return sum(entry["action"] == action for entry in self.log)

    def set(self, **changes):
        if unknown := (changes.keys() - self._read().keys()) | (changes.get("faults", {}).keys() - set(STEPS)):
            raise KeyError(f"a card has no {', '.join(sorted(unknown))}")
        self._update(lambda state: state.update(changes))

    def record(self, action, **details):
        self._update(lambda state: state["log"].append({"action": action, **details}))

    def record_access(self, tool):
        self._update(lambda state: state["accesses"].append(tool))

    def fault_at(self, step):
        """Waits while the step is to hang. Gives "fail" or "die" if that was planted there, and takes it away."""
        if self.faults.get(step) == "hang":
            self.record("hang", step=step)
        while (fault := self.faults.get(step)) == "hang":
            time.sleep(0.05)
        if fault:
            self.set(faults={other: kind for other, kind in self.faults.items() if other != step})
        return fault

    def restart(self, how):
        """Load firmware and settings from flash. `how` is "reset", "reboot" or "power-cycle"."""
        self.set(running=self.version, running_psid=self.psid, recovery=self.recovery or not self.bootable)
        self.set(port_types=None, sensing=[], refused_types={})
        if self.forgets:
            self.set(next_link_types=self.link_types, next_settings=self.settings)
        if self.stuck_until in (None, how) or how == "power-cycle":
            self.set(link_types=self.next_link_types, settings=self.next_settings)

    def _read(self):
        with open(self._path) as file:
            return json.load(file)

    def _write(self, state):
        with open(f"{self._path}.new", "w") as file:
            file.write(json.dumps(state))
        os.replace(f"{self._path}.new", self._path)

    def _update(self, change):
        with open(f"{self._path}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            state = self._read()
            change(state)
            self._write(state)


def cards_in(folder):
    return [Card(folder, name.removesuffix(".json")) for name in sorted(os.listdir(folder)) if name.endswith(".json")]
