"""Carries a subnet manager's files across a change between the distribution's opensm and NVIDIA's.

The two have other units, and on EL other directories. The running opensm is left alone: the host reboots next, and
the new one must then start with the same partitions, before any run can reach it.
"""

import contextlib
import glob
import json
import os
import re
from typing import Dict, NamedTuple, Optional

from ...base.files import STATE_DIRECTORY, FileChange, read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...base.operations import WRITE, Change
from ...base.outcome import Outcome
from ...base.secret import Secret
from . import adoption, binding, builds, layouts, options, previous, service
from .api import ENABLE, STOP
from .host import Host, read_host
from .wanted import Wanted, is_ours, option_files, prefix_drop_ins, unit_files

# Removing a package may remove its files, so they are kept here until the change has ended. It may hold keys.
_SAVED = f"{STATE_DIRECTORY}/opensm/moving.json"
_BOOT_LINKS = ("/etc/systemd/system/*.wants/opensm*.service", "/etc/rc?.d/S??opensm*", "/etc/rc.d/rc?.d/S??opensm*")


class _Setup(NamedTuple):
    """What does not depend on the package. `prefixes` has each instance's port GUID and subnet prefix."""

    options: str
    partitions: Optional[str]
    prefixes: Dict[str, int]


def check(to_vendor: bool, inbox_on_ndr: bool) -> bool:
    """Whether this host is a subnet manager. Refuses one that could not go on as it is with the other opensm."""
    if os.path.exists(_SAVED):
        return _load() is not None
    host = read_host()
    setup = _read_setup(host)
    if setup and not to_vendor and host.facts.vendor_unit:
        ports = [port for port in host.adapters.ports if port.guid in setup.prefixes]
        wanted = _as_wanted(setup)._replace(inbox_on_ndr=inbox_on_ndr)
        builds.require_capable(host.facts._replace(vendor_unit=False), wanted, ports)
    return setup is not None


def save() -> None:
    """Keeps what an interrupted change has saved, since the host's own files may be gone by now."""
    if not os.path.exists(_SAVED):
        replace_file(_SAVED, json.dumps(_read_setup(read_host())), 0o600)


def restore(outcome: Outcome) -> None:
    """Writes the saved setup for the opensm that is installed now."""
    setup = _load()
    if setup is None:
        keep_from_starting(outcome)
    else:
        host = read_host()
        for path, text in _files(host, setup).items():
            if read_text(path) != text:
                previous.write(FileChange(path, read_text(path), text), outcome, WRITE)
        _remove_boot_links()
        service.enable(host.layout)
        outcome.changed(Change(ENABLE, host.layout.unit, f"start {host.layout.unit} at boot, with the same partitions"))
    os.unlink(_SAVED)


def keep_from_starting(outcome: Outcome) -> None:
    """A package may enable its opensm, which would compete for master with no partitions."""
    if _remove_boot_links():
        outcome.changed(Change(STOP, "opensm", "keep the new opensm from starting at boot"))


def _read_setup(host: Host) -> Optional[_Setup]:
    if "opensm" not in host.facts.programs or not host.runs_now_or_at_boot:
        return None
    layout = host.layout
    texts = [read_text(path) or "" for path in sorted(adoption.files_in_use(layout, host.facts))]
    if not texts or not all(map(is_ours, texts)) or layouts.UNFINISHED in host.facts.files:
        seen = "opensm runs here with files that Linkup has not finished or did not write, and its package would change"
        fix = "stop and disable opensm, or first provision this host in subnet_managers without rdma_driver"
        raise Refusal(Finding("driver-change-refused", WHOLE_HOST, seen, "an opensm that Linkup set up", fix))
    if layout.instances == layouts.TEMPLATE_UNIT:
        shared = options.prefix(options.parse(texts[0]))
        prefixes = {guid: _own_prefix(guid) or shared for guid in binding.configured_guids(layout, host.facts)}
    else:
        prefixes = {settings["guid"]: options.prefix(settings) for settings in map(options.parse, texts)}
    if not prefixes:
        return None
    # These lines are those that option_files adds for the layout and the instance.
    added = [f"partition_config_file {re.escape(layout.partitions)}", "guid .*", f"log_file {layouts.log_file('0x.*')}"]
    if len(set(prefixes.values())) > 1:
        added.append("subnet_prefix .*")
    return _Setup(re.sub(f"(?m)^({'|'.join(added)})\n", "", texts[0]), read_text(layout.partitions), prefixes)


def _own_prefix(guid: str) -> Optional[int]:
    flag = re.search(r"--subnet_prefix (\S+)", read_text(layouts.prefix_drop_in(guid)) or "")
    return options.number(flag.group(1)) if flag else None


def _files(host: Host, setup: _Setup) -> Dict[str, Optional[str]]:
    """The files of the present layout, the partitions first. Those of the other layout are to be absent."""
    layout = host.layout
    stale = [path for path, text in host.facts.files.items() if is_ours(text) and path.startswith("/etc/")]
    return {
        layout.partitions: setup.partitions,
        **dict.fromkeys(path for path in stale if path != layout.partitions),
        **option_files(layout, _as_wanted(setup), setup.prefixes),
        **unit_files(layout, list(setup.prefixes)),
        **prefix_drop_ins(layout, setup.prefixes),
    }


def _as_wanted(setup: _Setup) -> Wanted:
    return Wanted(setup.options, Secret(""), setup.partitions or "", partitions_stated=True)


def _load() -> Optional[_Setup]:
    saved = json.loads(read_text(_SAVED) or "null")
    return _Setup(*saved) if saved else None


def _remove_boot_links() -> bool:
    links = [link for pattern in _BOOT_LINKS for link in glob.glob(pattern)]
    for link in links:
        # On EL, /etc/rc3.d is a link to /etc/rc.d/rc3.d.
        with contextlib.suppress(FileNotFoundError):
            os.unlink(link)
    return bool(links)
