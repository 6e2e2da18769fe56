"""Burns one card: backup, journal, then the burn itself."""

import os
import re
import shutil
import time
from typing import List, NamedTuple, Optional

from ...base.commands import Output, find_program
from ...base.finding import ERROR, WARNING, Finding
from ...devices import flint, tool_errors
from ...devices.flint import is_same_version
from ...maintenance import journal
from ...maintenance.host import View, run_to_the_end
from ...maintenance.journal import BurnRecord
from ...maintenance.links import links_of
from ...maintenance.staged import VERSION, Staged
from .compare import Burn, Policy
from .images import sha256_of

# mstflint has fewer questions than this for one burn.
_MOST_ANSWERS = 8


class Backup(NamedTuple):
    """Secure firmware allows none, and then there is neither a path nor a failure."""

    path: Optional[str] = None
    failure: Optional[Finding] = None


def burn_card(burn: Burn, backup: Optional[str], policy: Policy, view: View, lock: int) -> Output:
    """Runs mstflint's burn, and answers only those of its questions that the policy covers.

    -y would also agree to a change of flash layout that is not failsafe, and to a foreign ROM. At a question with no
    answer the tool ends before it writes, so it can be run again with one more yes.
    """
    started = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    record = BurnRecord(burn.flash, burn.image.psid, burn.image.version, started, backup)
    earlier = view.facts.cards[burn.pci].journal
    staged = journal.staging(earlier, links_of(view.ports, burn.pci), [Staged(VERSION, burn.image.version).key])
    journal.save(burn.pci, staged._replace(burn=record))

    options = ["--allow_psid_change"] if burn.bypasses_firmware else []
    once: List[str] = []
    answers, reactivated = "", False
    while True:
        output = _try(burn, [_program(), "-d", burn.pci, *options, *once], answers, lock)
        once, question = [], flint.unanswered_question(output)
        kind = None if output.ok or question else tool_errors.read_tool_error(output).kind
        if question and len(answers) < _MOST_ANSWERS and may_agree(question, burn, policy):
            answers = with_one_more_yes(answers, output)
        elif kind == tool_errors.ALREADY_STAGED and not reactivated:
            # Another image waits on the flash, and the firmware takes no new one until that is withdrawn.
            once, answers, reactivated = ["--ir"], "", True
        elif kind == tool_errors.NOT_FAILSAFE and policy.non_failsafe and "--nofs" not in options:
            options, answers = [*options, "--nofs"], ""
        else:
            return output


def with_one_more_yes(answers: str, output: Output) -> str:
    """A letter for each question. One that the tool went on from without an answer, as that of the ROM, stays a no."""
    return answers.ljust(output.stdout.count(flint.PROMPT) - 1, "n") + "y"


def may_agree(question: str, burn: Burn, policy: Policy) -> bool:
    permissions = {
        "not (be )?failsafe": policy.non_failsafe,
        "version is older than": policy.downgrade,
        "version is the same as": burn.changes_psid or is_same_version(burn.image.version, burn.flash.running),
        "about to replace current PSID|Configuration section offset": burn.changes_psid,
    }
    needed = [allowed for words, allowed in permissions.items() if re.search(words, question)]
    return bool(needed) and all(needed)


def _try(burn: Burn, command: List[str], answers: str, lock: int) -> Output:
    # Ansible removes its own copy when the connection drops.
    image = journal.path_of(burn.pci, "image.bin")
    try:
        shutil.copyfile(burn.image.path, image)
        if sha256_of(image) != burn.image.sha256:
            raise OSError(f"{burn.image.name} has changed since it was verified")
    except OSError:
        _remove(image)
        raise
    log = journal.path_of(burn.pci, "burn.log")
    typed = "".join(f"{answer}\n" for answer in answers)
    return run_to_the_end([*command, "-i", image, "burn"], log=log, lock=lock, leftover=image, typed=typed)


def back_up(burn: Burn, policy: Policy, lock: int) -> Backup:
    if burn.flash.secure:
        return Backup()
    # The tool empties its file before it reads, so it is not given the last good backup.
    draft, backup, log = (journal.path_of(burn.pci, name) for name in ("backup.part", "backup.bin", "backup.log"))
    output = run_to_the_end([_program(), "-d", burn.pci, "ri", draft], log=log, lock=lock)
    if not output.ok:
        _remove(draft)
        result, severity = ("burned without one", WARNING) if policy.without_backup else ("not burned", ERROR)
        seen = f"the backup of the flash failed ({flint.last_error(output)}), and the card was {result}"
        fix = f"fix the error in {log} on the host, or accept the risk with rdma_firmware_without_backup: allow"
        return Backup(failure=Finding("firmware-backup-failed", burn.pci, seen, "a backup of the flash", fix, severity))
    with open(draft, "rb") as file:
        os.fsync(file.fileno())
    os.replace(draft, backup)
    return Backup(backup)


def _program() -> str:
    return find_program(*flint.PROGRAMS) or flint.PROGRAMS[0]


def _remove(path: str) -> None:
    if os.path.exists(path):
        os.unlink(path)
