"""Sets the QoS of this host's RoCE ports, and reads it back."""

import os
import time
from typing import Dict, List, Sequence

from ...base.commands import run
from ...base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices.ports import Port
from ...devices.selection import PortRequest, lists_ports, shortfalls, wanted_ports
from ...maintenance import drain
from ...maintenance import host as maintenance
from ...maintenance.guards import Care, clear_the_way
from ...maintenance.reapply.run import exclusive
from ...network import routing
from .facts import RDMA_CM, TOPIC, ethernet_ports
from .guards import check_links, preferring_rails
from .host import Host, look
from .qos import Qos
from .qos_compare import QosWork, Setting, compare_qos
from .resolve import MISSING

# The card reports the loss of its link a moment after the change.
_FLAP_SECONDS = 2


def converge(qos: Qos, care: Care, may_change_management: bool, outcome: Outcome) -> None:
    host = look(TOPIC, routing.TOPIC)
    ports = chosen_ports(host, care.ports, outcome)
    if outcome.errors:
        return
    work, network = compare_qos(qos, ports, host.facts.qos), host.facts.network
    check_links(work.links(network), host.ports, network, may_change_management)
    interrupted = work.interrupted(host.cards, network)
    if interrupted:
        cards = [card for card in host.cards if any(port.card == card.pci for port in interrupted)]
        # A subnet manager on the card's other port keeps its link.
        clear_the_way(cards, maintenance.look(), care._replace(last_manager=True), outcome)
    # After the drain, which can take hours. A driver reload in that time must still get the old settings.
    with exclusive():
        apply(qos, ports, work, outcome)
    flapped = [setting.port for setting in work.settings if setting.flaps and setting.port.has_link]
    if flapped and not outcome.check_mode:
        _wait_for_links(flapped, care.wait)
    drain.resume(care.resume, outcome)


def chosen_ports(host: Host, requests: Sequence[PortRequest], outcome: Outcome) -> List[Port]:
    """The Ethernet ports that the requests list, or else all but the one with the default route."""
    ethernet, network = ethernet_ports(host.ports), host.facts.network
    for unmet in shortfalls(ethernet, requests):
        seen, fix = (
            f"the host lacks {unmet}, in Ethernet mode",
            "refit the card, or correct the inventory and provision",
        )
        outcome.findings.append(Finding(MISSING, WHOLE_HOST, seen, "an Ethernet port", fix))
    ports = [wanted.port for wanted in wanted_ports(ethernet, requests)]
    return ports if lists_ports(requests) else preferring_rails(ports, network)


def apply(qos: Qos, ports: Sequence[Port], work: QosWork, outcome: Outcome) -> None:
    """PFC comes last, and only on a port where all else has worked: without the ToS it is worse than nothing."""
    # The report makes errors of these. Here they must not keep the rest from being stored for the next boot.
    outcome.findings += [finding._replace(severity=WARNING) for finding in work.obstacles]
    failed: Dict[str, Finding] = {}
    for flaps in (False, True):
        due = [each for each in work.settings if each.flaps == flaps and each.port.name not in failed]
        for setting in due:
            outcome.changed(setting.as_change())
            outcome.diff(f"{setting.port.name}: {setting.name}", setting.seen, setting.wanted)
        if due and not outcome.check_mode:
            errors = {(setting.port.name, setting.name): _set(setting) for setting in due}
            # dcb can fail with status 0, and print an error though it worked. Only the read-back counts.
            for left in compare_qos(qos, ports, look(TOPIC).facts.qos).settings:
                if left.flaps <= flaps:
                    failed.setdefault(left.port.name, _not_applied(left, errors.get((left.port.name, left.name), "")))
    outcome.findings += failed.values()


def _set(setting: Setting) -> str:
    """Returns the error text, if there is any."""
    if setting.path is None:
        output = run(setting.command)
        return output.error_text() if output.text.strip() or not output.ok else ""
    try:
        if setting.path.startswith(RDMA_CM):
            _show_in_configfs(setting.port.device)
        with open(setting.path, "w") as file:
            file.write(f"{setting.wanted}\n")
    except OSError as error:
        return str(error)
    return ""


def _show_in_configfs(device: str) -> None:
    """The directory stays, since the survey can read the ToS only through it."""
    configfs = os.path.dirname(RDMA_CM)
    if not os.path.isdir(RDMA_CM):
        run(["modprobe", "rdma_cm"])
    if not os.path.isdir(RDMA_CM) and not os.path.ismount(configfs):
        run(["mount", "-t", "configfs", "configfs", configfs])
    if not os.path.isdir(f"{RDMA_CM}/{device}"):
        os.mkdir(f"{RDMA_CM}/{device}")


def _not_applied(setting: Setting, error: str) -> Finding:
    seen = f"after the change, {setting}" + (f" ({error})" if error else "")
    return Finding("roce-qos-differs", setting.port.name, seen, setting.wanted, "see the driver's reason in dmesg")


def _wait_for_links(ports: Sequence[Port], seconds: float) -> None:
    time.sleep(_FLAP_SECONDS)
    deadline = time.monotonic() + seconds
    while True:
        linked = {port.name for port in look().ports if port.has_link}
        lost = [port.name for port in ports if port.name not in linked]
        if not lost:
            return
        if time.monotonic() > deadline:
            seen, fix = f"the link has not come back {seconds:g} s after PFC changed", "check the switch port"
            raise Refusal(Finding("ethernet-link-down", lost[0], seen, "the link that it had", fix))
        time.sleep(0.5)
