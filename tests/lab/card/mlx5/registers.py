"""A register's bytes, read and written by the field names of the installed tools' own table."""

import functools
import struct
from xml.etree import ElementTree

TABLE = "/usr/share/mstflint/prm_dbs/hca/ext/register_access_table.adb"
# fmt: off
IDS = {
    0x9010: "mfpa", 0x9011: "mfba", 0x9012: "mfbe", 0x9020: "mgir", 0x9024: "mnvda", 0x9028: "mfrl", 0x9029: "mfai",
    0x902C: "mvts", 0x9030: "mnvqc", 0x9034: "mnvgc", 0x9060: "mcqs", 0x9061: "mcqi", 0x9062: "mcc", 0x9063: "mcda",
    0x9064: "mqis", 0x907F: "mcam", 0x9162: "mirc",
}
# fmt: on
NOT_SUPPORTED, BAD_PARAMETER, NOT_AVAILABLE, INTERNAL_ERROR = 4, 7, 8, 0x70


class Refused(Exception):
    def __init__(self, status=INTERNAL_ERROR):
        self.status = status


class Fields:
    """`data` is a writable view that starts at the table's node `name`."""

    def __init__(self, data, name):
        self._data, self._places = data, _layouts()[name]

    def __getitem__(self, field):
        byte, shift, mask = self._places[field]
        return struct.unpack_from(">I", self._data, byte)[0] >> shift & mask

    def set(self, **values):
        for field, value in values.items():
            byte, shift, mask = self._places[field]
            if isinstance(value, bytes):
                self._data[byte : byte + len(value)] = value
            else:
                others = struct.unpack_from(">I", self._data, byte)[0] & ~(mask << shift)
                struct.pack_into(">I", self._data, byte, others | (value & mask) << shift)


def swapped(data):
    """An image travels with the bytes of each word reversed."""
    words = len(data) // 4
    return struct.pack(f"<{words}I", *struct.unpack_from(f">{words}I", data))


@functools.cache
def _layouts():
    def place(field):
        byte, shift = position(field.get("offset"))
        size, bits = position(field.get("size"))
        return byte, shift, (1 << min(8 * size + bits, 32)) - 1

    nodes = (node for node in ElementTree.parse(TABLE).iter("node") if node.get("name").startswith("m"))
    return {node.get("name"): {field.get("name"): place(field) for field in node.iter("field")} for node in nodes}


def position(text):
    """The table writes 0x4.16 for four bytes and 16 bits."""
    byte, _, bit = text.partition(".")
    return int(byte or "0", 16), int(bit or "0")
