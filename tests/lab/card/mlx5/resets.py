"""The reset register, MFRL."""

from .registers import BAD_PARAMETER, Fields, Refused

PCI_RESET, WARM_REBOOT, FULL_CHIP = 0x08, 0x40, 1
AN_HOUR = 3600


class Resets:
    def __init__(self, session):
        self._session, self._chip, self._card = session, session.chip, session.card
        self._armed_at = None

    def mfrl(self, data, writing):
        fields, card = Fields(data, "mfrl_reg_ext"), self._card
        if not writing:
            fields.set(reset_trigger=PCI_RESET * card.can_reset | WARM_REBOOT, reset_type=FULL_CHIP)
        elif fields["reset_trigger"] != PCI_RESET:
            # mstconfig asks for this after a set, and advises a power cycle if it is refused.
            if card.stuck_until == "power-cycle":
                raise Refused(BAD_PARAMETER)
        elif fields["pci_sync_for_fw_update_start"]:
            self._session.step("before-reset")
            self._reset("driver")
            self._session.step("after-reset")
        else:
            self._session.step("before-reset")
            self._armed_at = self._last_write_to_bridge()

    def uptime(self):
        """An armed card restarts when its PCIe link has been down. The tool asks for the uptime to see that it has."""
        if self._armed_at in (None, self._last_write_to_bridge()):
            return AN_HOUR
        self._armed_at = None
        self._reset("tool")
        try:
            self._session.step("after-reset")
        except Refused:
            return AN_HOUR
        return 0

    def _reset(self, by):
        self._card.record("reset", by=by)
        self._chip.reset()

    def _last_write_to_bridge(self):
        return self._chip.bridge_config.stat().st_mtime_ns
