"""The NV settings, which mstconfig reads and writes in records (TLVs). The layouts are from its own database."""

import contextlib
import functools
import sqlite3
import struct
from collections import namedtuple

from ...images import mac_of
from .registers import BAD_PARAMETER, NOT_AVAILABLE, Refused, position

DATABASE = "/usr/share/mstflint/mlxconfig_dbs/mlxconfig_host.db"
# A real card has many more. These have a gate, an array, and a setting of each scope.
RECORDS = """base_mac_guid base_mac_guid_cap vpi_link_type keep_link_up global_pci_conf global_pci_conf_2 global_pci_cap
    pci_conf pci_cap hca_conf hca_cap pf_pci_conf host_chaining_conf host_chaining_cap""".split()  # noqa: SIM905
# By the database's name of a field. Any other is 0 in a setting, and all ones in a capability.
DEFAULTS = {
    **dict.fromkeys(("default_link_type", "num_pfs", "fpp_en", "keep_eth_link_up", "log_vf_uar_bar_size"), 1),
    **dict.fromkeys(("sriov_valid", "num_pfs_valid", "num_pf_msix_valid", "num_vf_msix_valid", "fpp_valid"), 1),
    **dict.fromkeys(("pf_bar_size_valid", "vf_bar_size_valid", "full_vf_qos_valid"), 1),
    "num_pf_msix": 63,
    "num_vf_msix": 11,
    "log_pf_uar_bar_size": 5,
    "max_vfs_per_pf": 127,
    "max_num_pfs": 2,
    "max_total_msix": 4096,
    "max_total_bar": 0,
    "num_of_allocated_macs": 8,
    "num_of_allocated_guids": 8,
}
# A record's type is a word: its class, for a port's record the port, and its id.
OF_A_PORT, OF_A_FUNCTION = 1, 3
ID_MASKS = {OF_A_PORT: 0xFFFF, OF_A_FUNCTION: 0x3FF, 7: 0x3FFFF}
NEXT_BOOT, CURRENT, DEFAULT = range(3)
MODES = {1: "ib", 2: "eth"}

Record = namedtuple("Record", "name size version fields")
# `setting` is empty for a field that the tool does not show.
Field = namedtuple("Field", "setting byte shift mask default")


class Settings:
    def __init__(self, session):
        self._session, self._card, self._has_written = session, session.card, False
        self._port_count, self._is_vpi = len(self._card.ports), len(session.model.protocols) > 1

    def mnvgc(self, data, writing):
        data[3] = 0b11  # default and current values can be read

    def mnvqc(self, data, writing):
        record = self._record(data[:4])
        data[7] = record.version << 4 | 0b11 if record else 0  # readable and writable

    def mnvda(self, data, writing):
        record, suffix = self._record(data[4:8]), self._suffix(data[4:8])
        if record is None:
            raise Refused(NOT_AVAILABLE)
        if writing:
            self._write(record, suffix, data[12:])
        else:
            data[3], data[12 : 12 + record.size] = record.size, self._read(record, suffix, data[1] >> 6)

    def _record(self, word):
        record = _records().get((word[0], int.from_bytes(word, "big") & ID_MASKS.get(word[0], 0xFFFFFF)))
        has_port = word[0] != OF_A_PORT or 1 <= word[1] <= self._port_count
        return record if record and has_port and (self._is_vpi or record.name != "vpi_link_type") else None

    def _suffix(self, word):
        function = self._session.pci[-1]
        return {OF_A_PORT: f"_P{word[1]}", OF_A_FUNCTION: f"@{function}" * (function != "0")}.get(word[0], "")

    def _read(self, record, suffix, column):
        if record.name == "base_mac_guid":
            return struct.pack(">QQ", mac_of(self._card.guid), self._card.guid)
        values, data = {} if column == DEFAULT else self._values(column), bytearray(record.size)
        for field in record.fields:
            value = values.get(field.setting + suffix, field.default) & field.mask
            others = struct.unpack_from(">I", data, field.byte)[0]
            struct.pack_into(">I", data, field.byte, others | value << field.shift)
        return data

    def _values(self, column):
        settings, modes = self._card.read(
            *(("settings", "link_types"), ("next_settings", "next_link_types"))[column != CURRENT]
        )
        numbers = {mode: number for number, mode in MODES.items()}
        return settings | {f"LINK_TYPE_P{port}": numbers[mode] for port, mode in enumerate(modes, 1)}

    def _write(self, record, suffix, data):
        """One run of the tool counts as one "set", however many records it writes."""
        card, before = self._card, self._values(NEXT_BOOT)
        new = {
            field.setting + suffix: value
            for field in record.fields
            if field.setting
            and (value := struct.unpack_from(">I", data, field.byte)[0] >> field.shift & field.mask)
            != before.get(field.setting + suffix, field.default)
        }
        self._session.step("before-set")
        if new.keys() & set(card.refused_settings):
            raise Refused(BAD_PARAMETER)
        if not self._has_written:
            card.record("set")
        self._has_written = True
        after, defaults = before | new, {field.setting + suffix: field.default for field in record.fields}
        modes = [MODES[after.pop(f"LINK_TYPE_P{port + 1}")] for port in range(self._port_count)]
        card.set(
            next_link_types=modes,
            next_settings={name: each for name, each in after.items() if each != defaults.get(name)},
        )
        self._session.step("after-set")


@functools.cache
def _records():
    with contextlib.closing(sqlite3.connect(f"file:{DATABASE}?immutable=1", uri=True)) as database:
        return {
            (kind, number): Record(name[3:], size, int(version or 0), list(_fields(database, name, is_capability)))
            for name, kind, number, size, version, is_capability in database.execute(
                "select name, class, id, size, version, cap from tlvs"
            ).fetchall()
            if name[3:] in RECORDS
        }


def _fields(database, record, is_capability):
    query = "select name, mlxconfig_name, offset, size, array_length from params where tlv_name = ?"
    for name, setting, offset, size, length in database.execute(query, (record,)):
        (byte, shift), (whole, part) = position(offset), position(size)
        bits, default = 8 * whole + part, DEFAULTS.get(name, -1 if is_capability else 0)
        # The first element of an array is the highest part of its word.
        for index in range(length or 0):
            each = bits // length
            word, place = divmod(index * each, 32)
            yield Field(f"{setting}[{index}]", byte + 4 * word, 32 - each - place, (1 << each) - 1, default)
        if not length and bits <= 32:
            yield Field(setting or "", byte, shift, (1 << bits) - 1, default)
