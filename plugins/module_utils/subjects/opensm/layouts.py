"""Where each packaging of opensm keeps its files, and how it starts one instance for each port."""

from typing import NamedTuple, Optional

from ...base.files import STATE_DIRECTORY
from ...devices.system import DEBIAN, EL, SUSE

TEMPLATE_UNIT = "template unit"  # opensm@GUID.service for each GUID in PORTS; all share one opensm.conf
NUMBERED_FILES = "numbered files"  # a launcher starts one for each opensm.conf.N, or else one for opensm.conf
ONE_AND_EXTRAS = "one and extras"  # the unit starts one for opensm.conf, and a drop-in one for each opensm.conf.N

MOST_INSTANCES = 16

# Its guid2mkey and similar files hold the keys, and opensm lets every user read them.
CACHE = "/var/cache/opensm"

KNOWN_GUIDS = f"{STATE_DIRECTORY}/opensm/port-guids.json"
# A copy of partitions.conf as Linkup wrote it, which shows an edit where there is no inventory.
DEPLOYED_PARTITIONS = f"{STATE_DIRECTORY}/opensm/deployed/partitions.conf"
PREVIOUS = f"{STATE_DIRECTORY}/opensm/previous.json"
# Holds "reload" or "restart" from before the first file changes until the result is proven.
# It belongs to PREVIOUS, whose format number stands for both.
UNFINISHED = f"{STATE_DIRECTORY}/opensm/unfinished"

BOOT_DROP_IN = "/etc/systemd/system/opensm.service.d/linkup.conf"
INSTANCE_DROP_IN = "/etc/systemd/system/opensm@.service.d/linkup.conf"
EXTRAS_DROP_IN = "/etc/systemd/system/opensmd.service.d/linkup.conf"
DROP_INS = (BOOT_DROP_IN, INSTANCE_DROP_IN, EXTRAS_DROP_IN)


class Layout(NamedTuple):
    """`settings` is the file that the unit reads. A `generated` unit is one that systemd makes of an init script."""

    directory: str
    unit: str
    instances: str
    settings: Optional[str]
    generated: bool = False

    @property
    def options(self) -> str:
        return f"{self.directory}/opensm.conf"

    @property
    def partitions(self) -> str:
        return f"{self.directory}/partitions.conf"


DISTRIBUTIONS = {
    DEBIAN: Layout("/etc/opensm", "opensm.service", TEMPLATE_UNIT, "/etc/default/opensm"),
    EL: Layout("/etc/rdma", "opensm.service", NUMBERED_FILES, "/etc/sysconfig/opensm"),
    SUSE: Layout("/etc/opensm", "opensm.service", NUMBERED_FILES, "/etc/sysconfig/opensm"),
}
# MLNX_OFED and DOCA.
VENDOR = Layout("/etc/opensm", "opensmd.service", ONE_AND_EXTRAS, None)
DIRECTORIES = ("/etc/opensm", "/etc/rdma")
SETTINGS_FILES = ("/etc/default/opensm", "/etc/sysconfig/opensm")


def layout_of(family: Optional[str], vendor_unit: bool) -> Layout:
    return VENDOR if vendor_unit else DISTRIBUTIONS.get(family or "", VENDOR)


def is_option_file(path: str) -> bool:
    """opensm.conf, or a numbered one."""
    return "/opensm.conf" in path


def is_partitions_file(path: str) -> bool:
    return path in (f"{directory}/partitions.conf" for directory in DIRECTORIES)


def instance_unit(guid: str) -> str:
    return f"opensm@{guid}.service"


def prefix_drop_in(guid: str) -> str:
    return f"/etc/systemd/system/{instance_unit(guid)}.d/linkup-prefix.conf"


def is_prefix_drop_in(path: str) -> bool:
    return path.endswith("/linkup-prefix.conf")


def log_file(guid: str) -> str:
    return f"/var/log/opensm.{guid}.log"
