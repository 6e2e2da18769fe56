"""The registers that say what a card is and what it can do."""

from ...images import mac_of
from ..models import RECOVERY_IDS
from .registers import IDS, Fields

RESET_BY_DRIVER = 19  # a bit of MCAM's features


class Identity:
    def __init__(self, session, resets):
        self._card, self._model, self._resets = session.card, session.model, resets

    def mcam(self, data, writing):
        first = 0x9000 + 0x80 * data[3]
        registers = sum(1 << number - first for number in IDS if first <= number < first + 0x80)
        data[8:24] = registers.to_bytes(16, "big")
        data[40:56] = (self._card.driver_resets << RESET_BY_DRIVER).to_bytes(16, "big")

    def mgir(self, data, writing):
        """The PSID is that of the running firmware, whatever the flash holds."""
        uptime, card = self._resets.uptime(), self._card
        major, minor, patch = map(int, card.running.split("."))
        mac, secure = mac_of(card.guid), card.secure
        data[:0xA0] = bytes(0xA0)
        Fields(data, "mgir_hardware_info_ext").set(
            device_id=self._model.device_id,
            hw_dev_id=RECOVERY_IDS[self._model.device_id],
            num_ports=len(card.link_types),
            manufacturing_base_mac_47_32=mac >> 32,
            manufacturing_base_mac_31_0=mac,
            uptime=uptime,
        )
        Fields(data[0x20:], "mgir_fw_info_ext").set(
            extended_major=major,
            extended_minor=minor,
            extended_sub_minor=patch,
            psid=card.running_psid.encode(),
            secured=secure,
            signed_fw=secure,
        )

    def mqis(self, data, writing):
        fields = Fields(data, "mqis_reg_ext")
        text = {1: self._model.part, 2: f"{self._card.name} adapter card"}.get(fields["info_type"], "").encode()
        part = text[fields["read_offset"] :][: fields["read_length"]]
        fields.set(info_length=len(text), read_length=len(part), info_string=part)
