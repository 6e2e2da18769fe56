"""The flash itself, for a tool that goes around the firmware: a backup, `--no_fw_ctrl`, a change of PSID."""

import functools
import struct

from ... import images
from .registers import BAD_PARAMETER, Fields, Refused, swapped

SLOT_SIZE = 1 << images.LOG2_SLOT_SIZE
JEDEC_ID = (images.LOG2_SLOT_SIZE + 1) << 16 | 0x40EF  # Winbond, with room for two images


class Flash:
    """Drawn from the card's state at a tool's first look. An image signed in the free slot becomes that state."""

    def __init__(self, session):
        self._session, self._card, self._has_begun = session, session.card, False

    @functools.cached_property
    def _content(self):
        card = self._card
        content = bytearray(images.flash(card.version, card.psid, card.guid, old_layout=card.old_layout))
        if not card.bootable:
            content[:4] = bytes(4)
        return content

    def mfpa(self, data, writing):
        if self._card.secure:
            raise Refused(BAD_PARAMETER)
        fields = Fields(data, "mfpa_reg_ext")
        fields.set(jedec_id=JEDEC_ID, flash_num=1, sector_size=4, block_alignment=2, block_size=128)

    def mfba(self, data, writing):
        size, at = struct.unpack_from(">2xHI", data, 4)
        content, span = self._content, slice(at, at + size)
        if not writing:
            data[12 : 12 + size] = swapped(content[span].ljust(size, b"\xff"))
            return
        was_signed = content.startswith(images.SIGNATURE, SLOT_SIZE)
        content[span] = bytes(old & new for old, new in zip(content[span], swapped(data[12 : 12 + size]), strict=True))
        if not was_signed and content.startswith(images.SIGNATURE, SLOT_SIZE):
            new = images.describe(content[SLOT_SIZE:])
            self._session.burn(new.version, new.psid)
            self._session.step("after-burn")

    def mfbe(self, data, writing):
        if not self._has_begun:
            self._has_begun = True
            self._session.step("before-burn")
        size = 0x10000 if data[0] & 0x20 else 0x1000
        at = struct.unpack_from(">I", data, 8)[0] // size * size
        self._content[at : at + size] = b"\xff" * size

    def mfai(self, data, writing):
        """The tool tells where its image begins. The signature has told that already."""
