"""A burn that the firmware controls: the tool takes the update handle (MCC) and sends the image (MCDA)."""

import struct

from ... import images
from .flash import SLOT_SIZE
from .registers import BAD_PARAMETER, Fields, Refused, swapped

IDLE, LOCKED, DOWNLOAD = 0, 1, 3
LOCK, RELEASE, UPDATE, VERIFY, ACTIVATE, CANCEL, FORCE_RELEASE = 1, 2, 3, 4, 6, 8, 10
BUSY, NOT_APPLICABLE, UNSIGNED, PENDING_RESET = 1, 3, 6, 9
CAPABILITIES, VERSION = 0, 1
BOOT_IMAGE, IN_USE = 1, 2


class Update:
    def __init__(self, session):
        self._session, self._chip, self._card = session, session.chip, session.card
        self.state, self._image = IDLE, bytearray()

    def mcqs(self, data, writing):
        Fields(data, "mcqs_reg_ext").set(last_index_flag=1, identifier=BOOT_IMAGE, component_status=IN_USE)

    def mcqi(self, data, writing):
        fields, card = Fields(data, "mcqi_reg_ext"), self._card
        if fields["read_pending_component"] and not self._is_pending():
            raise Refused(BAD_PARAMETER)
        fields.set(info_size=0x7C, data=bytes(0x7C))
        if fields["info_type"] == CAPABILITIES:
            Fields(data[0x18:], "mcqi_cap_ext").set(
                supported_info_bitmask=1 << CAPABILITIES | 1 << VERSION,
                max_component_size=SLOT_SIZE,
                mcda_max_write_size=128,
                log_mcda_word_size=2,
            )
        elif fields["info_type"] == VERSION:
            version = card.version if fields["read_pending_component"] else card.running
            major, minor, patch = map(int, version.split("."))
            Fields(data[0x18:], "mcqi_version_ext").set(
                version=major << 24 | minor << 16 | patch,
                build_time_valid=1,
                build_time=struct.pack(">Q", images.RELEASE_DATE),
                version_string_length=len(version) + 1,
                version_string=version.encode(),
            )

    def mcc(self, data, writing):
        fields = Fields(data, "mcc_reg_ext")
        error = self._obey(fields["instruction"], fields["component_size"]) if writing else None
        state = DOWNLOAD if self._card.updating else self._chip.update.state if self._chip.update else IDLE
        fields.set(control_state=state, error_code=error or 0, update_handle=state != IDLE)
        if error:
            raise Refused(BAD_PARAMETER)

    def mcda(self, data, writing):
        if self._chip.update is not self or self.state != DOWNLOAD:
            raise Refused(BAD_PARAMETER)
        at, size = struct.unpack_from(">I2xH", data, 4)
        self._image[at : at + size] = swapped(data[16 : 16 + size])

    def mvts(self, data, writing):
        raise Refused(BAD_PARAMETER)  # "no timestamp is set"; the tool gives up on any other refusal

    def mirc(self, data, writing):
        """Withdraws the pending image."""
        if writing:
            self._card.set(version=self._card.running, psid=self._card.running_psid)

    def _obey(self, instruction, size):
        """Gives an error code, or None. The handle is no secret, so any tool can end another's update."""
        chip, card = self._chip, self._card
        if instruction == LOCK:
            if card.updating or chip.update:
                return BUSY
            chip.update, self.state = self, LOCKED
        elif instruction in (CANCEL, RELEASE, FORCE_RELEASE):
            self._end(instruction)
        elif chip.update is not self:
            return BUSY
        elif instruction == UPDATE:
            if self._is_pending():
                return PENDING_RESET
            self._session.step("before-burn")
            self.state, self._image = DOWNLOAD, bytearray(size)
        elif instruction == VERIFY:
            self.state = LOCKED
            return self._objection(images.describe(self._image))
        elif instruction == ACTIVATE:
            new = images.describe(self._image)
            self._session.burn(new.version, new.psid)
            self._session.step("after-burn")
        return None

    def _end(self, instruction):
        chip, card = self._chip, self._card
        if card.updating or chip.update not in (None, self):
            card.record("cancel")
            card.set(updating=False)
        elif instruction == CANCEL:
            self.state = LOCKED
            return
        chip.update = None

    def _objection(self, new):
        if self._card.secure and not new.secure:
            return UNSIGNED
        return NOT_APPLICABLE if new.device_id != self._session.model.device_id else None

    def _is_pending(self):
        card = self._card
        return (card.version, card.psid) != (card.running, card.running_psid)
