"""Rules about the messages of RDMA tools, in a text that someone pasted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils.base.finding import ERROR, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.system import VENDOR_RELEASE
from ....module_utils.subjects.drivers.facts import ANY_MODULE, DRIVER_FACTS
from ...core.cluster import Host
from .kernel import ONE_STACK, WIDER_SLOT, last

INSTALL_PROVIDERS = "apt-get install ibverbs-providers (Debian, Ubuntu), or install libibverbs (EL, SUSE)"
ENROL_KEY = "enrol the modules' key with mokutil --import, or use the kernel's own modules"
NO_UMAD = "can't read ABI version from /sys/class/infiniband_mad"


class Message(NamedTuple):
    pattern: str
    code: str
    wanted: str
    fix: str
    severity: str = ERROR


_ONE_RELEASE = "take libibverbs, its providers and the kernel's modules from one release"
_MESSAGES = (
    Message(r"LnkSta:.*\(downgraded\)", "pcie-degraded", "the link that LnkCap shows", WIDER_SLOT, WARNING),
    Message(
        f"Module {ANY_MODULE} (not found|does not exist)",
        "modules-missing-for-kernel",
        "the card's modules for the running kernel",
        "on Ubuntu: apt-get install linux-modules-extra-$(uname -r). With MLNX_OFED or DOCA: dkms autoinstall, "
        "or install the kmod RPMs for this kernel",
    ),
    Message(
        f"could not insert '{ANY_MODULE}': (Key was rejected|Required key not available)",
        "module-signature-rejected",
        "modules that Secure Boot accepts",
        ENROL_KEY,
    ),
    Message(
        f"could not insert '{ANY_MODULE}': (Invalid argument|Unknown symbol)",
        "module-stack-mixed",
        "modules of one stack",
        ONE_STACK,
    ),
    Message(
        "-E- PSID mismatch",
        "psid-mismatch",
        "an image for the card's own PSID",
        "get the image from the maker of the board, which for an OEM card is the maker of the server",
    ),
    Message(
        "already updated on flash, pending reset",
        "firmware-pending-reset",
        "the firmware on the flash running",
        "reboot the host, and do not burn it again",
        WARNING,
    ),
    Message(
        "-E- Unsupported device",
        "fw-tool-unsupported",
        "a tool that knows the card",
        "for a ConnectX-3, use mstflint 4.25 or older; for a recent card, a newer one",
    ),
    Message(NO_UMAD, "umad-missing", "ib_umad loaded", "modprobe ib_umad"),
    Message(
        "Failed to get IB devices list: Function not implemented|couldn't read uverbs ABI version",
        "uverbs-missing",
        "a verbs device",
        "modprobe ib_uverbs",
    ),
    Message(
        "libibverbs: .*(couldn't open config directory|no userspace device-specific driver found)",
        "provider-missing",
        "the card's verbs provider",
        INSTALL_PROVIDERS,
    ),
    Message("does not support the kernel ABI", "userspace-mismatch", "a provider that fits the driver", _ONE_RELEASE),
    Message(
        "Failed status 9: wr_id",
        "userspace-mismatch",
        "requests that the far end accepts",
        f"give both ends the same program and options. If it still fails, {_ONE_RELEASE}",
    ),
    Message(
        "RLIMIT_MEMLOCK is [0-9]+ bytes|ibv_(reg_mr|create_cq).*Cannot allocate memory",
        "memlock-low",
        "unlimited",
        "set '* - memlock unlimited' in /etc/security/limits.d, and LimitMEMLOCK=infinity for services",
    ),
    Message(
        "ibv_modify_qp failed with (error|110) Connection timed out",
        "roce-gid-unusable",
        "a GID that reaches the far end",
        "give the port's interface an IP address, and choose that address's RoCE v2 entry from ibv_devinfo -v",
    ),
    # Status 5 is only the flush after an earlier error.
    Message(
        r"Failed status (?![59]:)[0-9]+: wr_id",
        "probe-failed",
        "a transfer that completes",
        "run linkup doctor on both hosts; status 12 means that the far end never answered",
    ),
)
_NO_DEVICES = "Did not detect devices|No IB devices found"
# One card's provider may be missing and do no harm, so this counts only where no device was found.
_UNLOADABLE = "libibverbs: .*couldn't load driver"
_FLASH = r"FW Version(\(Running\))?: +([0-9.]+)"

TOOL_LINES = "|".join(
    (
        *(message.pattern for message in _MESSAGES),
        *(_NO_DEVICES, _UNLOADABLE, _FLASH, VENDOR_RELEASE),
        "Error from osm_opensm_bind",
    )
)


def known_messages(host: Host) -> Iterator[Finding]:
    for message in _MESSAGES if host.survey.logs.pasted else ():
        line = last(message.pattern, host.survey.logs.pasted)
        if line and not _is_beside_the_point(message, host):
            yield Finding(message.code, WHOLE_HOST, quoted(line), message.wanted, message.fix, message.severity)


def unseen_devices(host: Host) -> Iterator[Finding]:
    """ibstat reads sysfs, while verbs programs also need ib_uverbs and a provider."""
    survey = host.survey
    line = last(_NO_DEVICES, survey.logs.pasted)
    if not line or any(finding.code in ("provider-missing", "uverbs-missing") for finding in known_messages(host)):
        return
    loaded, wanted = DRIVER_FACTS.of(survey).modules.loaded, "a device that verbs programs can open"
    seen = f"the kernel has {survey.ports[0].device}, but {quoted(line)}" if survey.ports else None
    if unloadable := last(_UNLOADABLE, survey.logs.pasted):
        yield Finding("provider-missing", WHOLE_HOST, quoted(unloadable), wanted, INSTALL_PROVIDERS)
    elif seen and loaded is None:
        fix = f"modprobe ib_uverbs. If it was loaded, the provider is missing: {INSTALL_PROVIDERS}"
        yield Finding("uverbs-missing", WHOLE_HOST, seen, wanted, fix)
    elif seen and "ib_uverbs" in (loaded or ()):
        yield Finding("provider-missing", WHOLE_HOST, f"{seen}, with ib_uverbs loaded", wanted, INSTALL_PROVIDERS)
    elif seen:
        yield Finding("uverbs-missing", WHOLE_HOST, f"{seen}; ib_uverbs is not loaded", wanted, "modprobe ib_uverbs")


def staged_firmware(host: Host) -> Iterator[Finding]:
    on_flash = None
    for version in filter(None, (re.search(_FLASH, line) for line in host.survey.logs.pasted or ())):
        if not version[1]:
            on_flash = version[2]
        elif on_flash not in (None, version[2]):
            seen, fix = f"the flash has {on_flash}, and {version[2]} runs", "reboot the host, and do not burn it again"
            yield Finding("firmware-pending-reset", WHOLE_HOST, seen, f"{on_flash} running", fix, WARNING)


def quoted(line: str) -> str:
    return f'the output says "{" ".join(line.split())}"'


def _is_beside_the_point(message: Message, host: Host) -> bool:
    ports = host.survey.ports
    if message.code == "umad-missing":
        return bool(host.survey.platform) or (bool(ports) and all(port.link_layer == "Ethernet" for port in ports))
    return message.code == "roce-gid-unusable" and bool(ports) and all(port.is_infiniband for port in ports)
