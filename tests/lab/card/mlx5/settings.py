"""The NV settings, which mstconfig reads and writes in records (TLVs). Only LINK_TYPE can be changed."""

import struct

from ...images import mac_of
from .registers import BAD_PARAMETER, NOT_AVAILABLE, Refused

# A record's type is a word: its class, for a port's record the port, and its id in mlxconfig_host.db.
IDENTITY, IDENTITY_COUNTS, PER_PORT, LINK_TYPE, KEEP_LINK_UP = 2, 3, 1, 0x12, 0x190
NEXT_BOOT, CURRENT, DEFAULT = range(3)
MODES = {1: "ib", 2: "eth"}


class Settings:
    def __init__(self, session):
        self._session, self._card, self._has_written = session, session.card, False
        ids = [KEEP_LINK_UP, *[LINK_TYPE] * (len(session.model.protocols) > 1)]
        of_ports = (PER_PORT << 24 | port.index + 1 << 16 | each for port in self._card.ports for each in ids)
        self._records = {IDENTITY, IDENTITY_COUNTS, *of_ports}

    def mnvgc(self, data, writing):
        data[3] = 0b11  # default and current values can be read

    def mnvqc(self, data, writing):
        data[7] = 0b11 * (int.from_bytes(data[:4], "big") in self._records)  # readable and writable

    def mnvda(self, data, writing):
        record, port = int.from_bytes(data[4:8], "big"), data[5] - 1
        if record not in self._records:
            raise Refused(NOT_AVAILABLE)
        if not writing:
            value = self._read(record & 0xFFFF, port, data[1] >> 6)
            data[3], data[12 : 12 + len(value)] = len(value), value
        elif record & 0xFFFF == LINK_TYPE:
            self._set_link_type(port, MODES[data[15] >> 2 & 3])
        else:
            raise Refused(BAD_PARAMETER)

    def _read(self, record, port, column):
        card = self._card
        if record == IDENTITY:
            return struct.pack(">QQ", mac_of(card.guid), card.guid)
        if record == IDENTITY_COUNTS:
            return struct.pack(">4xHH", 8, 8)
        if record == KEEP_LINK_UP:
            return bytes(4)
        mode = "ib" if column == DEFAULT else (card.link_types if column == CURRENT else card.next_link_types)[port]
        return struct.pack(">I", next(number for number in MODES if MODES[number] == mode) << 2)

    def _set_link_type(self, port, mode):
        """Each port has a record of its own, and one run of the tool counts as one "set"."""
        modes = self._card.next_link_types
        modes[port] = mode
        self._session.step("before-set")
        if not self._has_written:
            self._card.record("set")
        self._has_written = True
        self._card.set(next_link_types=modes)
        self._session.step("after-set")
