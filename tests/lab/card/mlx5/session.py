"""One tool's conversation with one card. See vsec.c for the other end."""

import contextlib
import struct
import time

from ..models import RECOVERY_IDS
from .flash import Flash
from .identity import Identity
from .registers import IDS, NOT_SUPPORTED, Refused
from .resets import Resets
from .settings import Settings
from .update import Update

HELLO, COMMAND, READ_SEMAPHORE, WRITE_SEMAPHORE = range(4)
HEADER = struct.Struct(">II")  # kind, value; then the mailbox
ACCESS_REGISTER, CAPABILITIES, RUNNING_VERSION = 0x9001, 0x8400, 0x8007
BAD_OPCODE, WRITE = 1, 2
SOMEBODY = 1  # the ticket of a program that is none of ours


class Killed(Exception):
    pass


class Chip:
    """What the tools on one card share, beyond its stored state. `reset()` restarts the card under its host.

    A tool that is killed gives up what it held, which a real one does not: the `locked` knob plays that.
    """

    def __init__(self, card, bridge_config, reset):
        self.card, self.bridge_config, self.reset = card, bridge_config, reset
        self.semaphore = self.update = None  # (session, ticket); the Update that has the handle


def serve(connection, chip_at):
    """`chip_at(pci)` gives the Chip of a PCI function."""
    message = bytearray(connection.recv(4096))
    pci, tool = message[HEADER.size :].partition(b"\0")[0].decode().split()
    session = Session(chip_at(pci), pci, tool)
    with contextlib.closing(session), contextlib.suppress(Killed):
        while message:
            kind, value = HEADER.unpack_from(message)
            HEADER.pack_into(message, 0, kind, session.answer(kind, value, memoryview(message)[HEADER.size :]))
            connection.send(message)
            message = bytearray(connection.recv(4096))


class Session:
    def __init__(self, chip, pci, tool):
        self.pci = pci
        self.chip, self.card, self.model = chip, chip.card, chip.card.model
        self.card.record_access(tool)
        self._is_failing = False
        self._has_firmware, self._resets, self._update = not self.card.recovery, Resets(self), Update(self)
        parts = Identity(self, self._resets), Settings(self), Flash(self), self._update, self._resets
        self._registers = {
            number: getattr(part, name) for number, name in IDS.items() for part in parts if hasattr(part, name)
        }

    def answer(self, kind, value, mailbox):
        chip = self.chip
        if kind == HELLO:
            return 0 if self.card.lockdown else RECOVERY_IDS[self.model.device_id]
        if kind == COMMAND:
            return value & ~0xFFFF | self._command(value >> 16, mailbox) << 8
        if kind == WRITE_SEMAPHORE and (not value or not chip.semaphore):
            chip.semaphore = (self, value) if value else None
        return SOMEBODY if self.card.locked else (chip.semaphore or (None, 0))[1]

    def close(self):
        if self.chip.semaphore and self.chip.semaphore[0] is self:
            self.chip.semaphore = None
        if self.chip.update is self._update:
            self.chip.update = None

    def step(self, name):
        """Let a fault that a test planted at this step strike."""
        fault = self.card.fault_at(name)
        if fault:
            self._is_failing = True
            raise Killed if fault == "die" else Refused

    def _command(self, opcode, mailbox):
        if not self._has_firmware:
            return BAD_OPCODE
        if opcode == ACCESS_REGISTER:
            self._access(mailbox)
        elif opcode == CAPABILITIES:
            struct.pack_into(">II", mailbox, 0, 1 << 29, 0)  # any register may be reached by a command
        elif opcode == RUNNING_VERSION:
            struct.pack_into(">H2xHH", mailbox, 0, *map(int, self.card.running.split(".")))
        else:
            return BAD_OPCODE
        return 0

    def _access(self, mailbox):
        """The register follows two headers, of 16 and 4 bytes."""
        number, method = struct.unpack_from(">HB", mailbox, 4)
        status, writing = 0, method & 0x7F == WRITE
        try:
            if number not in self._registers:
                raise Refused(NOT_SUPPORTED)
            if writing and self._is_failing:  # a tool tries a refused write again
                raise Refused
            self._registers[number](mailbox[20:], writing)
        except Refused as refusal:
            status = refusal.status
        mailbox[2], mailbox[6] = status, method | 0x80

    def burn(self, version, psid):
        """The last act of a burn, whoever writes the flash: the new image becomes the one that boots."""
        card = self.card
        card.record("burn", version=version, psid=psid, over=card.version, at=time.time())
        self.step("during-burn")
        time.sleep(card.burn_seconds)
        card.set(version=version, psid=psid, bootable=True)
