"""Writes the settings of NCCL and UCX, and clears ACS."""

import os
import time
from typing import List, Optional, Tuple

from ...base.files import FileChange, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import adapters
from ...devices.ports import Port
from ...evidence.config_space import find_acs_control
from ...evidence.live import collect
from ...evidence.scopes import PCI
from . import environment
from .acs import REDIRECTING
from .api import GpuArgs, GpuResult
from .compare import Difference, clearing, compare, restoring
from .facts import CLEARED, ROWS, Facts, read_facts
from .files import LIBRARIES

PKEY_TIMEOUT = 60


def read_host() -> Tuple[Facts, List[Port]]:
    evidence = collect((*adapters.ROWS, *ROWS))
    ports = adapters.read_adapters(evidence).ports
    return read_facts(evidence, ports), ports


def converge(args: GpuArgs, outcome: Outcome) -> None:
    facts, difference = _compare_once_programmed(args, 0 if outcome.check_mode else PKEY_TIMEOUT)
    for bridge in difference.to_restore:
        if not outcome.check_mode:
            _restore(bridge, facts.functions[bridge].acs_before or 0)
        outcome.changed(restoring(bridge))
    for library in LIBRARIES:
        if library.path not in facts.files:
            raise Refusal(Finding("step-failed", WHOLE_HOST, f"{library.path} cannot be read", "a file", "run as root"))
    outcome.returns(GpuResult(difference.variables))
    for change in difference.files:
        write_file(change, outcome)
    for bridge in difference.bridges:
        if not outcome.check_mode:
            _clear(bridge, facts.functions[bridge].acs or 0)
        outcome.changed(clearing(bridge))
    if difference.refusal:
        outcome.findings.append(difference.refusal)


def _compare_once_programmed(args: GpuArgs, timeout: float) -> Tuple[Facts, Difference]:
    """After a boot, a port has its P_Keys only when the SM has found it."""
    deadline = time.monotonic() + timeout
    while True:
        facts, ports = read_host()
        difference = compare(facts, ports, args)
        rails = [port for port in difference.rails if port.is_infiniband]
        awaited = args.pkey and rails and environment.pkey_index(facts, rails, args.pkey) is None
        if not awaited or all(port.is_active for port in rails) or time.monotonic() >= deadline:
            return facts, difference
        time.sleep(1)


def write_file(change: FileChange, outcome: Outcome) -> None:
    """The file is the site's, so it keeps its mode."""
    if os.path.islink(change.path):
        raise Refusal(
            Finding(
                "step-failed",
                WHOLE_HOST,
                f"{change.path} is a link, so other hosts may share it",
                "a file of this host's own, since each host has its own device names",
                "replace the link with a copy",
            )
        )
    outcome.change_file(change, 0o644 if change.before is None else os.stat(change.path).st_mode & 0o777)


def _clear(bridge: str, before: int) -> None:
    replace_file(f"{CLEARED}/{bridge}", f"{before:#06x}\n")
    why = _set_redirection(bridge, 0)
    if why:
        seen = f"ACS on {bridge} is still on: {why}"
        fix = "turn ACS off in the BIOS, or name the bridges in pci=disable_acs_redir= on the kernel's command line"
        raise Refusal(Finding("gpudirect-blocked", WHOLE_HOST, seen, "no redirection", fix))


def _restore(bridge: str, before: int) -> None:
    why = _set_redirection(bridge, before & REDIRECTING)
    if why:
        seen, fix = f"ACS on {bridge} is still off: {why}", "reboot the host before any guest runs on it"
        raise Refusal(Finding("acs-needed", WHOLE_HOST, seen, "guests that are kept from the other devices", fix))


def _set_redirection(bridge: str, bits: int) -> Optional[str]:
    """Returns why that failed, if it did."""
    with open(f"{PCI}/{bridge}/config", "r+b", buffering=0) as file:

        def read(offset: int, length: int) -> bytes:
            return os.pread(file.fileno(), length, offset)

        offset = find_acs_control(read)
        if offset is not None:
            control = int.from_bytes(read(offset, 2), "little")
            try:
                os.pwrite(file.fileno(), (control & ~REDIRECTING | bits).to_bytes(2, "little"), offset)
            except PermissionError:
                return "the kernel refuses the write, as it does under Secure Boot"
        if offset is None or int.from_bytes(read(offset, 2), "little") & REDIRECTING != bits:
            return "the bridge did not take the new setting"
    return None
