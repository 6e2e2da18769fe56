"""Rules about the messages of programs, in a text that someone pasted."""

import re
from collections.abc import Iterator

from ....module_utils.base.finding import ERROR, INFO, WARNING, WHOLE_HOST, Finding
from ....module_utils.devices.links import link_down
from ....module_utils.devices.system import VENDOR_RELEASE
from ....module_utils.subjects.drivers.api import DRIVER_FACTS
from ...core.cluster import Host
from . import readings
from .interpretation import CASES
from .messages import Failure, Message, Pasted, output_says

INSTALL_PROVIDERS = "apt-get install ibverbs-providers (Debian, Ubuntu), or install libibverbs (EL, SUSE)"
ENROL_KEY = "enrol the modules' key with mokutil --import, or use the kernel's own modules"
NO_UMAD = "can't read ABI version from /sys/class/infiniband_mad"
NOT_UNDERSTOOD = "message-unknown"

_FLASH = r"FW Version(\(Running\))?: +([0-9.]+)"
# The lines that rules read whole, and not through a signature.
TOOL_LINES = "|".join((_FLASH, VENDOR_RELEASE, NO_UMAD, "Error from osm_opensm_bind"))


def known_messages(host: Host) -> Iterator[Finding]:
    if not host.survey.logs.excerpts:
        return
    text = Pasted(host)
    findings = [failure.finding for failure in failures_in(text)]
    yield from findings
    if text.unknown_errors and not any(finding.severity == ERROR for finding in findings):
        fix = "it may have nothing to do with RDMA. Run linkup doctor on this host, and send the lines before this one"
        seen = f"{output_says(text.unknown_errors[0])}, which Linkup does not know"
        yield Finding(NOT_UNDERSTOOD, WHOLE_HOST, seen, "an error that names its cause", fix, INFO)


def failures_in(text: Pasted) -> list[Failure]:
    """In the order of the text."""
    found = [*readings.port_events(text), *readings.link_states(text), *readings.growing_counters(text)]
    for message in text.messages:
        case = CASES.get(message.signature.means)
        means = case(message, text) if case else message.signature.means
        if means == "inactive-port":
            found.extend(_inactive_ports(message, text))
        elif means == "no-device":
            found.extend(_unseen_devices(message, text))
        elif means and means not in readings.KINDS:
            found.append(text.failure(message, means))
    if any(failure.finding.severity == ERROR for failure in found):
        found = [failure for failure in found if failure.finding.code != NOT_UNDERSTOOD]
    return sorted(found, key=lambda failure: failure.line)


def _inactive_ports(message: Message, text: Pasted) -> Iterator[Failure]:
    """A port that a program has asked for is no spare. Where the text lists that port, its state says why."""
    host, chosen = text.host, text.clues.get("chosen-device")
    message = message._replace(fields={**(chosen.fields if chosen else {}), **message.fields})
    inactive = [port for port in host.survey.ports if port.state and not port.is_active]
    inactive = [port for port in inactive if message.port in (None, port.name)]
    if any(wanted.port in inactive for wanted in host.wanted_ports):
        return
    causes = [finding for port in inactive if (finding := link_down(port, host.survey.cards))]
    yield from (Failure(message.line, cause) for cause in causes)
    if not causes:
        yield text.failure(message, "no-active-port")


def _unseen_devices(message: Message, text: Pasted) -> Iterator[Failure]:
    """ibstat reads sysfs, while verbs programs also need ib_uverbs and a provider."""
    survey = text.host.survey
    explained = {"no-provider", "no-uverbs", "cannot-open", "no-libibverbs", "mixed-userspace"}
    if any(other.signature.means in explained for other in text.messages):
        return
    if not any(port.is_active for port in survey.ports) and message.signature.key.startswith(("nccl/", "ucx/")):
        # These two also pass over a port that is not ACTIVE.
        yield from _inactive_ports(message, text) if survey.ports else [text.failure(message, "no-device")]
        return
    if not survey.ports or text.in_container:
        yield text.failure(message, "no-device")
        return
    loaded, wanted = DRIVER_FACTS.of(survey).modules.loaded, "a device that verbs programs can open"
    seen = f"the kernel has {survey.ports[0].device}, but {output_says(message.text)}"
    if loaded is None:
        fix = f"modprobe ib_uverbs. If it was loaded, the provider is missing: {INSTALL_PROVIDERS}"
        finding = Finding("uverbs-missing", WHOLE_HOST, seen, wanted, fix)
    elif "ib_uverbs" in loaded:
        finding = Finding("provider-missing", WHOLE_HOST, f"{seen}, with ib_uverbs loaded", wanted, INSTALL_PROVIDERS)
    else:
        finding = Finding(
            "uverbs-missing", WHOLE_HOST, f"{seen}; ib_uverbs is not loaded", wanted, "modprobe ib_uverbs"
        )
    yield Failure(message.line, finding)


def staged_firmware(host: Host) -> Iterator[Finding]:
    on_flash = None
    for version in filter(None, (re.search(_FLASH, line) for line in host.survey.logs.pasted or ())):
        if not version[1]:
            on_flash = version[2]
        elif on_flash not in (None, version[2]):
            seen, fix = f"the flash has {on_flash}, and {version[2]} runs", "reboot the host, and do not burn it again"
            yield Finding("firmware-pending-reset", WHOLE_HOST, seen, f"{on_flash} running", fix, WARNING)
