"""Builds a host's evidence as the kernel would show it, so that tests go through the real reader."""

import fnmatch

from ansible_collections.linkup.rdma.plugins.module_utils.base.commands import Output
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.evidence import Evidence
from ansible_collections.linkup.rdma.plugins.module_utils.survey import read_survey

KERNEL = "6.1.0-9-amd64"
STATES = {"DOWN": "1: DOWN", "INIT": "2: INIT", "ARMED": "3: ARMED", "ACTIVE": "4: ACTIVE"}
PHYSICAL_STATES = {"Polling": "2: Polling", "Disabled": "3: Disabled", "LinkUp": "5: LinkUp"}
OS_RELEASES = {
    "debian": 'PRETTY_NAME="Debian GNU/Linux 12 (bookworm)"\nVERSION_ID="12"\nID=debian\n',
    "ubuntu": 'PRETTY_NAME="Ubuntu 24.04 LTS"\nVERSION_ID="24.04"\nID=ubuntu\nID_LIKE=debian\n',
    "centos7": 'PRETTY_NAME="CentOS Linux 7"\nVERSION_ID="7"\nID="centos"\nID_LIKE="rhel fedora"\n',
    "rocky": 'PRETTY_NAME="Rocky Linux 9.4"\nVERSION_ID="9.4"\nID="rocky"\nID_LIKE="rhel centos fedora"\n',
    "leap": 'PRETTY_NAME="openSUSE Leap 15.6"\nVERSION_ID="15.6"\nID="opensuse-leap"\nID_LIKE="suse opensuse"\n',
    "arch": 'PRETTY_NAME="Arch Linux"\nID=arch\n',
}
# Written out here, and not taken from the product, so that a wrong name in its tables fails a test.
# The modules and the verbs provider of each driver, from the kernel's Makefiles and rdma-core's providers.
DRIVERS = {
    "hfi1": (["hfi1"], "hfi1verbs"),
    "mlx4": (["mlx4_core", "mlx4_en", "mlx4_ib"], "mlx4"),
    "mlx5": (["mlx5_core", "mlx5_ib"], "mlx5"),
    "mthca": (["ib_mthca"], "mthca"),
    "qib": (["ib_qib"], "ipathverbs"),
}
UPPER_MODULES = ["ib_uverbs", "rdma_ucm", "ib_umad", "ib_ipoib"]
ALL_MODULES = (*(name for modules, _ in DRIVERS.values() for name in modules), *UPPER_MODULES)
# From rdma-core's debian/control, redhat/rdma-core.spec and suse/rdma-core.spec.
_DEBIAN_PACKAGES = ["libibverbs1", "ibverbs-providers", "ibverbs-utils", "librdmacm1"]
_EL_PACKAGES = ["libibverbs", "libibverbs-utils", "librdmacm"]
STACK_PACKAGES = {
    "debian": _DEBIAN_PACKAGES,
    "ubuntu": _DEBIAN_PACKAGES,
    "centos7": _EL_PACKAGES,
    "rocky": _EL_PACKAGES,
    "leap": ["libibverbs", "libibverbs1", "libibverbs-utils", "librdmacm1"],
}
WRITTEN_BY_LINKUP = "# Written by Linkup (linkup.rdma). Changes made here are overwritten.\n"


def driver_of(pci_id):
    vendor, device = pci_id.split(":")
    if vendor != "15b3":
        return {"8086": "hfi1", "1077": "qib", "1fc1": "qib", "1867": "mthca"}[vendor]
    if device in ("5a44", "5e8c", "6274", "6278", "6282"):
        return "mthca"
    return "mlx4" if device.startswith(("6", "100")) or device in ("0191", "01f6", "01f8") else "mlx5"


class HostBuilder:
    """Starts bare. Every method returns the builder: `HostBuilder().card().port().stack().survey()`."""

    def __init__(self, distribution="debian"):
        self.texts, self.links, self.modes, self.outputs = {}, {}, {}, {}
        self._distribution = distribution
        self.text("/etc/os-release", OS_RELEASES[distribution])
        self.text("/proc/sys/kernel/osrelease", KERNEL)
        self.text("/proc/modules", "")
        self.available(ALL_MODULES).installed(())
        self.output("service-memlock", "DefaultLimitMEMLOCK=8388608\n")

    def text(self, path, text):
        self.texts[path] = text
        return self

    def entry(self, path, mode=0o644):
        self.modes[path] = mode
        return self

    def output(self, name, stdout, subject="", status=0, stderr=""):
        self.outputs[name, subject] = Output(status, stdout, stderr)
        return self

    def without(self, *patterns):
        for table in (self.texts, self.links, self.modes):
            for path in [path for path in table if any(fnmatch.fnmatch(path, pattern) for pattern in patterns)]:
                del table[path]
        return self

    def available(self, modules):
        index = "".join(f"kernel/drivers/infiniband/{name}.ko.xz: kernel/ib_core.ko.xz\n" for name in modules)
        return self.text(f"/lib/modules/{KERNEL}/modules.dep", index)

    def loaded(self, modules):
        return self.text("/proc/modules", "".join(f"{name} 16384 0 - Live 0x0\n" for name in modules))

    def installed(self, packages):
        self.output("dpkg", "".join(f"{name} installed\n" for name in packages), status=1)
        return self.output("rpm", "".join(f"{name}\n" for name in packages))

    def card(self, pci="0000:41:00.0", pci_id="15b3:101b", driver=None, **files):
        here = f"/sys/bus/pci/devices/{pci}"
        vendor, device = pci_id.split(":")
        for name, value in {"vendor": f"0x{vendor}", "device": f"0x{device}", **files}.items():
            self.text(f"{here}/{name}", f"{value}\n")
        if driver:
            self.links[f"{here}/driver"] = driver
        self._function = pci
        return self

    def port(
        self,
        device="mlx5_0",
        number=1,
        guid=0x0002C90300000011,
        state="ACTIVE",
        physical_state=None,
        link_layer="InfiniBand",
        rate="200 Gb/sec (4X HDR)",
        firmware="20.39.1002",
        psid="MT_0000000223",
        pkeys=(0xFFFF,),
        lid=2,
        sm_lid=1,
    ):
        """Adds a port to the card added last."""
        folder = f"/sys/class/infiniband/{device}"
        self.links[f"{folder}/device"] = self._function
        self.entry(f"/sys/bus/pci/devices/{self._function}/infiniband/{device}", 0o755)
        files = {
            "fw_ver": firmware,
            "board_id": psid,
            "node_type": "1: CA",
            "node_guid": _groups(guid - number),
            "sys_image_guid": _groups(guid - number),
            f"ports/{number}/state": STATES[state],
            f"ports/{number}/phys_state": PHYSICAL_STATES[
                physical_state or ("Polling" if state == "DOWN" else "LinkUp")
            ],
            f"ports/{number}/link_layer": link_layer,
            f"ports/{number}/rate": rate,
            f"ports/{number}/lid": hex(lid if state == "ACTIVE" else 0),
            f"ports/{number}/sm_lid": hex(sm_lid if state == "ACTIVE" else 0),
            f"ports/{number}/gids/0": f"fe80:0000:0000:0000:{_groups(guid)}",
            **{f"ports/{number}/pkeys/{slot}": f"{key:#06x}" for slot, key in enumerate((*pkeys, 0))},
        }
        for name, value in files.items():
            self.text(f"{folder}/{name}", f"{value}\n")
        return self

    def stack(self):
        """All that the drivers module leaves behind, for the cards and ports added so far."""
        survey = self.survey()
        drivers = [DRIVERS[name] for name in sorted({driver_of(card.pci_id) for card in survey.cards})]
        modules = [*(name for names, _ in drivers for name in names), *UPPER_MODULES]
        files = {
            "modules-load.d/linkup.conf": modules,
            "security/limits.d/99-linkup.conf": ["* - memlock unlimited", "root - memlock unlimited"],
            "systemd/system.conf.d/99-linkup.conf": ["[Manager]", "DefaultLimitMEMLOCK=infinity"],
        }
        for path, lines in files.items():
            self.text(f"/etc/{path}", WRITTEN_BY_LINKUP + "".join(f"{line}\n" for line in lines))
        self.loaded(modules).entry("/usr/bin/mstflint", 0o755)
        self.installed([*STACK_PACKAGES[self._distribution], "rdma-core", "infiniband-diags", "mstflint"])
        self.output("service-memlock", "DefaultLimitMEMLOCK=infinity\n")
        self.text("/sys/class/infiniband_mad/abi_version", "5\n").entry("/dev/infiniband/rdma_cm", 0o666)
        for _, provider in drivers:
            self.entry(f"/etc/libibverbs.d/{provider}.driver")
            self.entry(f"/usr/lib64/libibverbs/lib{provider}-rdmav34.so")
        for number, device in enumerate(sorted({port.device for port in survey.ports})):
            self.text(f"/sys/class/infiniband_verbs/uverbs{number}/ibdev", f"{device}\n")
            self.entry(f"/dev/infiniband/uverbs{number}", 0o666)
        return self

    def evidence(self, complete=True):
        evidence = Evidence(complete)
        for path, text in self.texts.items():
            evidence.add_text(path, text)
        for path, target in self.links.items():
            evidence.add_link(path, target)
        for path, mode in self.modes.items():
            evidence.add_entry(path, mode)
        for (name, subject), output in self.outputs.items():
            evidence.add_output(name, subject, output)
        return evidence

    def survey(self):
        return read_survey(self.evidence())


def healthy(distribution="debian", **port):
    """One ConnectX-6 with one port and the whole stack. Takes the arguments of `HostBuilder.port`."""
    return HostBuilder(distribution).card(driver="mlx5_core").port(**port).stack()


def _groups(guid):
    return ":".join(f"{guid:016x}"[start : start + 4] for start in range(0, 16, 4))
