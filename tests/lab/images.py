"""Synthetic firmware images that the real mstflint accepts.

They hold tables and checksums but no code: never burn one to a real card, although the tool calls them bootable.
"""

import functools
import struct
from collections import namedtuple

GUID = 0x0002C90300000010

# The firmware's major version names the chip: layout, hardware id, PCI device id.
CHIPS = {
    2: ("FS2", 0x101F5, 0x1003),
    12: ("FS3", 0x209, 0x1013),
    14: ("FS3", 0x20B, 0x1015),
    16: ("FS4", 0x20D, 0x1017),
    20: ("FS4", 0x20F, 0x101B),
    22: ("FS4", 0x212, 0x101D),
    26: ("FS4", 0x216, 0x101F),
    28: ("FS4", 0x218, 0x1021),
    32: ("FS4", 0x21C, 0xA2DC),
    40: ("FS4", 0x21E, 0x1023),  # a real one is FS5, which Debian 12's mstflint cannot read
}

_OLD_MAGIC = (0x4D544657, 0x8CDFD000, 0xDEAD9270, 0x4154BEEF)
_FS4_MAGIC = (0x4D544657, 0xABCDEF00, 0xFADE1234, 0x5678DEAD)
RELEASE_DATE = 0x20170905
SIGNATURE = b"MTFW"  # the first word of either magic
LOG2_SLOT_SIZE = 20  # a flash has two slots of this size, each for one image
_IMAGE_INFO, _CODE, _ITOC, _DTOC = 0x1400, 0x2600, 0x1000, 0x3000
_BY_FIRMWARE, _SECURE = 0x100, 0xC000

Description = namedtuple("Description", "version psid device_id secure")


def image(version, psid, *, failsafe=True, secure=False, guid=GUID, build=0, chip=None):
    """The bytes of an image for the chip that the version's major number names.

    Another `build` gives other bytes for the same PSID and version. `chip` overrides the row of CHIPS.
    `failsafe` concerns FS2 only, `secure` FS3 and FS4 only.
    """
    layout, hardware_id, device_id = chip or CHIPS[int(version.split(".")[0])]
    if layout == "FS2":
        return _fs2(_packed(version), psid, hardware_id, device_id, failsafe, guid, build)
    firmware = _firmware_sections(version, psid, hardware_id, device_id, secure, build)
    if layout == "FS3":
        return _fs3(firmware, _device_sections(psid, guid, 0x2800, 0x2A00), 0x3000)
    return _fs4(firmware, _device_sections(psid, guid, 0x2800, 0x2A00), _DTOC + 0x1000)


@functools.lru_cache(16)
def flash(version, psid, guid, *, old_layout=False):
    """The whole flash of an mlx5 card: an image in the first slot, and the card's own data at the end of the second."""
    layout, hardware_id, device_id = CHIPS[int(version.split(".")[0])]
    size, firmware = 2 << LOG2_SLOT_SIZE, _firmware_sections(version, psid, hardware_id, device_id, False, 0)
    device = _device_sections(psid, guid, size - 0x10000, size - 0x20000)
    return _fs3(firmware, device, size) if layout == "FS3" else _fs4(firmware, device, size, int(not old_layout))


def describe(data):
    """Of an FS3 or FS4 image that was made here."""
    flags, major, minor, patch, device_id, psid = struct.unpack_from(">IH2xHH16xH6x16s", data, _IMAGE_INFO)
    return Description(f"{major}.{minor}.{patch:04}", psid.rstrip(b"\0").decode(), device_id, bool(flags & _SECURE))


def write_image(folder, version, psid, **options):
    """Write an image into `folder` (a Path), under a name of its own, and return its path."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"fw-{psid}-{version}-{options.get('build', 0)}.bin"
    path.write_bytes(image(version, psid, **options))
    return path


def corrupted(data):
    """One bit flipped, so that `verify` fails. On FS3 and FS4 it lies in the code, which `query` does not check."""
    return _flipped(data, _CODE + 16 if len(data) > _CODE else len(data) - 8)


def with_wrong_crc(data):
    """An FS2 image on which `verify` prints "wrong CRC" and yet succeeds."""
    return _flipped(data, 0x23)


def mac_of(guid):
    """A Mellanox GUID is its MAC with two bytes put in the middle."""
    return guid >> 40 << 24 | guid & 0xFFFFFF


def _packed(version):
    major, minor, patch = (int(part) for part in version.split("."))
    return _words(major << 16, minor << 16 | patch)


def _firmware_sections(version, psid, hardware_id, device_id, secure, build):
    """Each is a type, an address and a body. They ascend, since a burn erases as it goes."""
    info = _block(
        1024,
        {
            0x00: _words(3 << 16 | _BY_FIRMWARE | _SECURE * secure),
            0x04: _packed(version),
            0x10: _words(RELEASE_DATE),
            0x1C: _words(device_id << 16 | 0x15B3),
            0x24: psid.encode(),
            0x118: _words(hardware_id),
            0x1C0: version.encode(),
            0x1D0: b"Synthetic image without code",
            0x340: b"LAB-IMAGE",
        },
    )
    signatures = [(0xA0, 0x1900, bytes(320)), (0xA1, 0x1B00, bytes(2304))]
    return [(0x10, _IMAGE_INFO, info), *signatures, (0x03, _CODE, _block(256, {0: _words(build)}))]


def _device_sections(psid, guid, manufacturing_at, info_at):
    identity = struct.pack(">IIQIIQ", 8, 0, guid, 8, 0, mac_of(guid))
    signature = _words(0x6D446576, 0x496E666F, 0x2342CAFA, 0xBACAFE00, 0x200)
    return [
        (0xE0, manufacturing_at, _block(320, {0: psid.encode(), 0x1C: b"\1", 0x20: identity})),
        (0xE1, info_at, _block(512, {0: signature, 0x20: identity})),
    ]


def _fs2(version, psid, hardware_id, device_id, failsafe, guid, build):
    tags = {
        1: version,
        2: _words(build, RELEASE_DATE),
        3: _words(device_id),
        4: psid.encode().ljust(16, b"\0"),
        5: bytes(208),
        10: _words(hardware_id),
        11: _words(2 << 16, 0),
        255: b"",
    }
    info = b"".join(_words(tag << 24 | len(value)) + value for tag, value in tags.items())
    guids = struct.pack(">6Q", guid, guid + 1, guid + 2, guid + 3, mac_of(guid + 1), mac_of(guid + 2))
    info_at = 0x38 + len(_boot())
    guids_at = info_at + len(info) + 20
    size = guids_at + len(guids) + 20
    chunk = _balanced(0b1100) if failsafe else 0
    header = _words(*_OLD_MAGIC, 0, 0, 0, 0, 0xFFFF, 0, chunk, _balanced(info_at + 16), size, guids_at + 16)
    data = bytearray(header + _boot())
    data += _sealed(_words(10, len(info) // 4, 0, guids_at) + info)
    data += _sealed(_words(6, len(guids) // 4, 0, 0xFF000000) + guids)
    struct.pack_into(">H", data, 0x22, _crc(data))
    return bytes(data)


def _fs3(firmware, device, size):
    entries = [_entry(*section, address_flag=1 << 31) for section in firmware]
    entries += [_entry(*section, crc_flag=1 << 17) for section in device]
    header = _words(*_OLD_MAGIC, 0, 0, 0, 0, 0, 0x03000101 | LOG2_SLOT_SIZE << 16, 0, 0, 0, 0)
    parts = {0: header + _boot(), _ITOC: _table(b"ITOC", entries, 0)}
    return _block(size, parts | {at: body for _, at, body in firmware + device}, b"\xff")


def _fs4(firmware, device, size, device_layout=1):
    parts = {
        0: _words(*_FS4_MAGIC, 1 << 24, 0),
        0x100: _sealed(_block(60, {4: _words(LOG2_SLOT_SIZE << 16 | 0x100)})),
        0x200: _boot(),
        _ITOC: _table(b"ITOC", [_entry(*section) for section in firmware], 1),
        size - 0x1000: _table(b"DTOC", [_entry(*section) for section in device], device_layout),
    }
    for slot, target in {1: 0x200, 2: _ITOC, 3: 0x100, 10: _IMAGE_INFO}.items():
        parts[0x18 + 8 * slot] = _words(target, _pointer_crc(target))
    return _block(size, parts | {at: body for _, at, body in firmware + device}, b"\xff")


def _table(name, entries, layout):
    return _sealed(name + _words(0x04081516, 0x2342CAFA, 0xBACAFE00, layout << 24, 0, 0)) + b"".join(entries)


def _entry(kind, address, body, address_flag=0, crc_flag=0):
    return _sealed(_words(kind << 24 | len(body), 0, 0, 0, 0, address | address_flag, _crc(body) | crc_flag))


def _boot():
    return _sealed(_words(0, 4, 0, 0, 0, 0, 0))


def _block(size, parts, fill=b"\0"):
    data = bytearray(fill * size)
    for offset, part in parts.items():
        data[offset : offset + len(part)] = part
    return bytes(data)


def _words(*values):
    return struct.pack(f">{len(values)}I", *values)


def _balanced(value):
    return (-sum(_words(value)) % 256) << 24 | value


def _sealed(data):
    return data + _words(_crc(data))


def _flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 1]) + data[offset + 1 :]


def _crc(data):
    register = 0xFFFF
    for byte in bytes(data) + b"\0\0":
        register = (register << 8 & 0xFFFF | byte) ^ _crc_feedback(register >> 8)
    return register ^ 0xFFFF


@functools.cache
def _crc_feedback(byte):
    register = byte << 8
    for _ in range(8):
        register = register << 1 ^ (0x1100B if register & 0x8000 else 0)
    return register


def _pointer_crc(pointer):
    register = 0xFFFF
    for byte in _words(pointer ^ 0xFFFF0000) + b"\0\0":
        register ^= byte
        for _ in range(8):
            register = register >> 1 ^ (0xD008 if register & 1 else 0)
    return register >> 8 | (register & 0xFF) << 8
