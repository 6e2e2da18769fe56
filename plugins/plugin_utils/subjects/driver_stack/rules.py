"""Reports a host whose stack is not the wanted one, or is not whole."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ....module_utils.subjects.driver_stack.compare import (
    INCOMPLETE,
    awaits_reboot,
    present_stack,
    require_record,
    updater_at_boot,
)
from ....module_utils.subjects.driver_stack.facts import STACK_FACTS
from ...core.cluster import Host
from .canary import wrong_modules
from .variables import StackSettings

_CHANGE = "provision with rdma_activation: reboot, or provision and then run linkup.rdma.reboot"


def stack(host: Host) -> Iterator[Finding]:
    system, facts, driver = host.survey.system, STACK_FACTS.of(host.survey), StackSettings.of(host.settings).driver
    try:
        record = require_record(facts)
    except Refusal as refusal:
        yield refusal.finding if driver else refusal.finding._replace(severity=WARNING)
        return
    present = present_stack(system, facts)
    if present == INCOMPLETE:
        seen = "a change of the RDMA stack did not finish"
        if not record.unfinished:
            seen = f"packages of {record.stack} have been removed or replaced"
        fix = f"set rdma_driver, and {_CHANGE}"
        yield Finding("driver-change-unfinished", WHOLE_HOST, seen, "one whole stack", fix)
    elif driver and host.survey.cards and present != driver.wanted.name:
        yield Finding("driver-stack-differs", WHOLE_HOST, f"the host has {present}", driver.wanted.name, _CHANGE)
    elif awaits_reboot(system, facts):
        seen = f"{present} is installed, and the old stack's modules still run"
        yield Finding("driver-pending-reboot", WHOLE_HOST, seen, f"{present} running", "run linkup.rdma.reboot")
    elif mixed := wrong_modules(host):
        yield mixed


def firmware_updater(host: Host) -> Iterator[Finding]:
    if STACK_FACTS.of(host.survey).updates_firmware_at_boot:
        yield updater_at_boot()
