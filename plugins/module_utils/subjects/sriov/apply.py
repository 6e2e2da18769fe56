"""The sriov module's work."""

import contextlib
import errno
import os
import time
from typing import List, NamedTuple, Optional, Sequence

from ...base.commands import run
from ...base.files import read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.outcome import Outcome
from ...devices import adapters
from ...devices.adapters import Adapters
from ...devices.ports import OWN_VFS
from ...devices.selection import PortRequest, shortfalls
from ...devices.vfs import WantedVfs, wanted_vfs
from ...evidence.live import collect
from ...evidence.scopes import PCI
from ...maintenance import drain, vfs
from ...maintenance.connection import carrying_functions
from ...maintenance.reapply.run import exclusive
from ...maintenance.users import vf_users
from . import facts
from .api import MadeVf, SetVfsResult
from .compare import LINK_STATES, MISMATCH, UNAVAILABLE, Work, compare, mismatch
from .facts import Facts

# ib_ipoib adds its interface a moment after the RDMA device, which is all that a boot waits for.
INTERFACE_SECONDS = 30


class Care(NamedTuple):
    """How to treat VFs that are in use. They are taken from their users only if that is `allowed`."""

    drain: Optional[str] = None
    resume: Optional[str] = None
    allowed: bool = False


class View(NamedTuple):
    adapters: Adapters
    facts: Facts


def look() -> View:
    evidence = collect((*adapters.ROWS, *facts.ROWS), [facts.TOPIC])
    return View(adapters.read_adapters(evidence), facts.read(evidence))


def converge(host: str, requests: Sequence[PortRequest], care: Care, outcome: Outcome) -> None:
    """Changes nothing unless every port can be done."""
    outcome.returns(SetVfsResult())
    works = _works(host, requests, look())
    if any(work.disturbed for work in works):
        _spare_connection(works)
        # Before the lock, since a drain can take hours.
        drain.drain(care.drain, outcome)
    with exclusive():
        works = _works(host, requests, look()) if outcome.changes else works
        try:
            for work in () if care.drain and outcome.check_mode else works:
                _spare_users(work, care)
        except Refusal:
            drain.resume(care.resume, outcome)
            raise
        for work in works:
            carry_out(work, outcome)
    if not outcome.check_mode:
        works = _works(host, requests, look()) if outcome.changes else works
        fix = "read the driver's error in dmesg"
        outcome.findings += filter(None, (mismatch(work, fix) for work in works))
    outcome.returns(SetVfsResult([each for work in works for each in _made(work)]))
    if not outcome.errors:
        drain.resume(care.resume, outcome)


def restore(host: str, requests: Sequence[PortRequest], outcome: Outcome) -> None:
    """Makes the VFs that a boot or a driver reload has lost. Nobody is watching, so it never removes one."""
    view = _look_until_interfaces_appear(host, requests, 0 if outcome.check_mode else INTERFACE_SECONDS)
    wanted = wanted_vfs(host, view.adapters.ports, requests)
    for pci in sorted({pci for request in requests for pci in request.match.pci} - {each.pci for each in wanted}):
        if os.path.exists(f"{PCI}/{pci}"):
            outcome.findings.append(Finding(MISMATCH, pci, "the card has no RDMA device", "VFs", "load its driver"))
    for each in wanted:
        try:
            work = compare(each, view.facts, view.adapters)
            if work.new_count and work.function.vfs:
                outcome.findings += filter(None, [mismatch(work, "run linkup.rdma.provision")])
                continue
            _spare_users(work, Care())
            carry_out(work, outcome)
        except Refusal as refusal:
            outcome.findings.append(refusal.finding)


def carry_out(work: Work, outcome: Outcome) -> None:
    changes, pci = work.changes(), work.wanted.pci
    for change in changes:
        outcome.changed(change)
    if changes:
        outcome.diff(f"VFs of {pci}", *_listings(work))
    if outcome.check_mode or not changes:
        return
    if work.new_count and work.function.vfs:
        vfs.remove(pci)
    if work.applied is None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(f"{OWN_VFS}/{pci}")
        return
    # The empty note says whose the VFs are, before any of them has a port.
    replace_file(f"{OWN_VFS}/{pci}", "")
    if work.new_count:
        _make(work.wanted)
    _configure(work)
    replace_file(f"{OWN_VFS}/{pci}", f"{work.applied}\n")


def _works(host: str, requests: Sequence[PortRequest], view: View) -> List[Work]:
    for missing in shortfalls(view.adapters.ports, requests)[:1]:
        fix = "correct the match, or load the card's driver"
        raise Refusal(Finding("port-not-found", WHOLE_HOST, "no such port is here", str(missing), fix))
    return [compare(each, view.facts, view.adapters) for each in wanted_vfs(host, view.adapters.ports, requests)]


def _look_until_interfaces_appear(host: str, requests: Sequence[PortRequest], seconds: float) -> View:
    deadline = time.monotonic() + seconds
    while True:
        view = look()
        functions = (view.facts.functions.get(each.pci) for each in wanted_vfs(host, view.adapters.ports, requests))
        if all(each is None or each.interface for each in functions) or time.monotonic() >= deadline:
            return view
        time.sleep(0.5)


def _spare_connection(works: Sequence[Work]) -> None:
    carrying, wanted = carrying_functions(), "a connection that outlives the change"
    if carrying is None:
        seen = "ip route did not say which interface carries this SSH connection"
        raise Refusal(Finding("reset-cuts-connection", WHOLE_HOST, seen, wanted, "install iproute2"))
    for vf in (vf for work in works for vf in work.disturbed if vf.pci in carrying):
        seen = "this SSH connection runs over the VF"
        raise Refusal(Finding("reset-cuts-connection", vf.pci, seen, wanted, "reach the host by another network"))


def _spare_users(work: Work, care: Care) -> None:
    users = [] if care.allowed else vf_users([vf.pci for vf in work.disturbed], is_drained=bool(care.drain))
    if users:
        seen = f"VFs are in use by {', '.join(users[:5])}" + (f" and {len(users) - 5} more" if users[5:] else "")
        fix = "stop those, or have rdma_activation_drain do it. To take the VFs from them, set rdma_vfs_in_use: allow"
        raise Refusal(Finding(vfs.IN_USE, work.wanted.pci, seen, "idle VFs", fix))


def _make(wanted: WantedVfs) -> None:
    """The VFs start without a driver, which would otherwise read a zero GUID."""
    pci = wanted.pci
    autoprobe = _set_autoprobe(pci, "0")
    try:
        _write(f"{PCI}/{pci}/sriov_numvfs", str(wanted.number))
    except OSError as error:
        if error.errno == errno.ENOMEM:
            code, seen = "pci-resources-unassigned", "the kernel has no address space or bus numbers for the VFs"
            fix = "enable SR-IOV and Above 4G Decoding in the BIOS, boot with pci=realloc, or lower NUM_OF_VFS"
        else:
            code, seen = UNAVAILABLE, f"the driver refused to make the VFs: {error.strerror}"
            fix = f"enable SR-IOV in the BIOS, and read the driver's error: dmesg | grep {pci}"
        raise Refusal(Finding(code, pci, seen, f"{wanted.number} VFs", fix)) from None
    finally:
        _set_autoprobe(pci, autoprobe)


def _configure(work: Work) -> None:
    wanted, pci = work.wanted, work.wanted.pci
    for number in work.identities:
        # Before Linux 4.12 the VFs cannot be kept from binding when they are made.
        if os.path.exists(f"{PCI}/{pci}/virtfn{number}/driver"):
            _write(f"{PCI}/{pci}/virtfn{number}/driver/unbind", _address(pci, number))
        # The kernel takes only one GUID from a request.
        for name in ("node_guid", "port_guid") if wanted.port.is_infiniband else ("mac",):
            _set(work, number, name, wanted.identity(number))
    for number in work.links:
        _set_link(work, number)
    if work.binds:
        # While autoprobe is off, no driver takes a VF even when asked.
        autoprobe = _set_autoprobe(pci, "1")
        try:
            for number in work.binds:
                _write("/sys/bus/pci/drivers_probe", _address(pci, number))
        finally:
            _set_autoprobe(pci, autoprobe)


def _set_link(work: Work, number: int) -> None:
    try:
        _set(work, number, "state", LINK_STATES[work.wanted.options.link])
    except Refusal:
        # An Ethernet VF follows its port from the start, and a card in switchdev mode refuses to be told so.
        if work.wanted.port.is_infiniband or work.wanted.options.link != "follow":
            raise


def _set(work: Work, number: int, name: str, value: str) -> None:
    argv = ["ip", "link", "set", "dev", work.function.interface or "", "vf", str(number), name, value]
    output = run(argv)
    if not output.ok:
        seen, fix = (
            f"{' '.join(argv)}: {output.error_text()}",
            f"read the driver's error: dmesg | grep {work.wanted.pci}",
        )
        raise Refusal(Finding(MISMATCH, work.wanted.pci, seen, f"{name} {value} on VF {number}", fix))


def _set_autoprobe(pci: str, value: Optional[str]) -> Optional[str]:
    """Returns the value that it had, or None where the kernel lacks the file."""
    path = f"{PCI}/{pci}/sriov_drivers_autoprobe"
    before = read_text(path)
    if before and value:
        _write(path, value)
    return before


def _address(pci: str, number: int) -> str:
    return os.path.basename(os.readlink(f"{PCI}/{pci}/virtfn{number}"))


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def _made(work: Work) -> List[MadeVf]:
    wanted = work.wanted
    return [MadeVf(wanted.pci, vf.number, vf.pci, wanted.identity(vf.number), vf.driver) for vf in work.function.vfs]


def _listings(work: Work) -> List[str]:
    """The VFs before and after, for the diff."""
    wanted, state = work.wanted, LINK_STATES[work.wanted.options.link]
    before = {vf.number: ("".join(vf.identities[-1:]) or "unknown", vf.link or "unknown") for vf in work.function.vfs}
    after = {
        number: (
            wanted.identity(number) if number in work.identities else before[number][0],
            state if number in work.links else before[number][1],
        )
        for number in range(wanted.number)
    }
    return [
        "\n".join(f"vf {number}: {each[0]}, link {each[1]}" for number, each in side.items())
        for side in (before, after)
    ]
