"""Burns one card: backup, journal, then the burn itself."""

import os
import shutil
import time

from ..activation.links import links_of
from ..commands import Output, find_program, run
from . import flint, journal, troubles
from .compare import Burn, Policy
from .host import View, run_to_the_end
from .journal import BurnRecord


def burn_card(burn: Burn, policy: Policy, view: View, lock: int) -> Output:
    program = find_program(*flint.PROGRAMS) or flint.PROGRAMS[0]
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    backup = journal.path_of(burn.pci, "backup.bin") if _back_up(program, burn) else None
    record = BurnRecord(burn.flash, burn.image.psid, burn.image.version, started, backup)
    earlier = view.firmware.cards[burn.pci].journal
    journal.save(burn.pci, journal.staging(earlier, links_of(view.ports, burn.pci))._replace(burn=record))

    # A plain upgrade asks nothing. Without -y, a question that was not foreseen ends the tool before it writes.
    options = ["--allow_psid_change"] * burn.changes_psid
    if burn.changes_psid or burn.is_downgrade or not burn.image.failsafe:
        options.append("-y")
    # The tool refuses these two before it writes, and each is overridden only once it has.
    overrides = {troubles.ALREADY_STAGED: ["--ir"]}
    if policy.non_failsafe:
        overrides[troubles.NOT_FAILSAFE] = ["--nofs"] + ["-y"] * ("-y" not in options)
    # Ansible removes its own copy when the connection drops.
    image = journal.path_of(burn.pci, "image.bin")
    while True:
        shutil.copyfile(burn.image.path, image)
        argv = [program, "-d", burn.pci, "-i", image, *options, "burn"]
        output = run_to_the_end(argv, log=journal.path_of(burn.pci, "burn.log"), lock=lock, leftover=image)
        override = None if output.ok else overrides.pop(troubles.read_trouble(output).kind, None)
        if override is None:
            return output
        options += override


def _back_up(program: str, burn: Burn) -> bool:
    if burn.flash.secure:
        return False
    # The tool empties its file before it reads, so it is not given the last good backup.
    draft = journal.path_of(burn.pci, "backup.part")
    saved = run([program, "-d", burn.pci, "ri", draft], timeout=None).ok
    if saved:
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.replace(draft, journal.path_of(burn.pci, "backup.bin"))
    elif os.path.exists(draft):
        os.unlink(draft)
    return saved
