"""How the modules that change a card read the host, lock each other out, and run what must not be interrupted."""

import contextlib
import fcntl
import glob
import os
import re
import subprocess
import tempfile
from typing import Collection, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from ..base.commands import Output, environment
from ..base.files import read_text
from ..base.finding import InvalidValue
from ..base.identifiers import parse_pci
from ..devices import adapters, system
from ..devices.cards import Card
from ..devices.ports import Port
from ..evidence import saved_answers
from ..evidence.live import collect
from . import cards as card_facts
from . import journal
from .cards import CardFacts, CardState

_LOCK = f"{journal.DIRECTORY}/lock"
_LOGIND_SETTINGS = ("/etc/systemd/logind.conf", "/etc/systemd/logind.conf.d/*.conf")
# The shell outlives the module, so it is the one to note the end and to tidy up.
_WRAPPER = 'leftover=$1; shift; "$@"; status=$?; echo "exit status $status"; rm -f -- "$leftover"; exit $status'


class View(NamedTuple):
    """The part of a survey that these modules need."""

    system: system.System
    cards: List[Card]
    ports: List[Port]
    facts: CardFacts

    def flashable(self, addresses: Optional[Collection[str]] = None) -> List[Tuple[Card, CardState]]:
        """The cards that the tools may be aimed at: all, or those that have one of these functions."""
        found = self.facts.flashable(self.cards)
        if addresses is None:
            return found
        chosen = set(map(parse_pci, addresses))
        unknown = chosen.difference(*(card.functions for card, _ in found))
        if unknown:
            present = ", ".join(card.pci for card, _ in found) or "none"
            problem = f"{min(unknown)} is not a Mellanox card with a flash of its own"
            raise InvalidValue(f"cards: {problem}; this host has {present}")
        return [(card, state) for card, state in found if chosen.intersection(card.functions)]

    def with_other_halves(self, cards: Sequence[Card]) -> List[Card]:
        """A Socket Direct card has two PCI addresses, and a reset of either takes both down.

        A card of the same PSID whose flash could not be read may be such a half.
        """
        flashes, psids = {self.facts.flash_key(card.pci) for card in cards}, {card.psid for card in cards}
        unread = {card.pci for card, state in self.flashable() if state.flash_error and card.psid in psids}
        return [card for card in self.cards if self.facts.flash_key(card.pci) in flashes or card.pci in unread]


def look(*topics: str) -> View:
    seen = collect((*system.ROWS, *adapters.ROWS, *card_facts.ROWS), card_facts.without_overlap(topics))
    running, found = system.read_system(seen), adapters.read_adapters(seen)
    return View(running, found.cards, found.ports, card_facts.read(seen, running, found))


@contextlib.contextmanager
def sole_access(check_mode: bool) -> Iterator[int]:
    """Waits for any other run, and for any burn or reset that one left behind. Gives the lock's descriptor."""
    if not check_mode:
        os.makedirs(journal.DIRECTORY, exist_ok=True)
    elif not os.access(_LOCK, os.R_OK):
        yield -1
        return
    lock = os.open(_LOCK, os.O_RDONLY | os.O_CREAT, 0o600)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not check_mode:
            saved_answers.forget()
        yield lock
    finally:
        os.close(lock)


def run_to_the_end(argv: Sequence[str], *, log: str, lock: int, leftover: str = "", typed: str = "") -> Output:
    """Runs a tool with no timeout, so that it finishes and holds the lock whatever becomes of this process.

    mstflint dies of SIGHUP, SIGINT and SIGPIPE, so it gets a session of its own and writes to a file.
    `leftover` is a file to remove once the tool has ended, and `typed` is all of its input.
    """
    scope = ["systemd-run", "--scope", "--quiet"] if _logout_kills_processes() else []
    with open(log, "wb") as file, tempfile.TemporaryFile() as keyboard:
        keyboard.write(typed.encode())
        keyboard.seek(0)
        # Not subprocess.call, which kills its child when Ctrl-C interrupts the wait.
        tool = subprocess.Popen(
            [*scope, "/bin/sh", "-c", _WRAPPER, "linkup", leftover, *argv],
            stdin=keyboard,
            stdout=file,
            stderr=subprocess.STDOUT,
            cwd="/",
            env=environment(),
            start_new_session=True,
            pass_fds=(lock,) if lock >= 0 else (),
        )
    return Output(tool.wait(), read_text(log) or "", "")


def _logout_kills_processes() -> bool:
    texts = (read_text(path) or "" for pattern in _LOGIND_SETTINGS for path in glob.glob(pattern))
    return any(re.search(r"(?mi)^\s*KillUserProcesses\s*=\s*(yes|true|on|1)", text) for text in texts)
