"""Finds the root on a raw or qcow2 disk, and mounts beneath it what its fstab would."""

import io
import re
import struct
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from .errors import BadImage, dissect
from .filesystems import FileSystem, read_file_system, require_whole
from .root import Root

QCOW2_MAGIC = b"QFI\xfb"
_SECTOR = 512
_MOUNTS = ("usr", "var", "boot")
_QCOW2_OFFSET = 0x00FF_FFFF_FFFF_FE00
_QCOW2_COMPRESSED = 1 << 62


class Volume(NamedTuple):
    """`extent` is its offset and size on the disk, and None for a logical volume that is not in one piece."""

    system: FileSystem
    extent: tuple[int, int] | None
    names: tuple[str, ...] = ()


class Disk(NamedTuple):
    """`format` is as QEMU names it. `mounts` has the volumes by their directory, with the root first, as ""."""

    format: str
    root: Root
    mounts: dict[str, Volume]


def read_disk(file: IO[bytes]) -> Disk | None:
    """None if the file is no disk and no file system."""
    is_qcow2 = file.read(4) == QCOW2_MAGIC
    volumes = _volumes(_qcow2(file) if is_qcow2 else file)
    if volumes is None and not is_qcow2:
        return None
    roots = [volume for volume in volumes or () if Root(volume.system.top).find("etc")]
    # EL 7 and SUSE have a /usr/etc, with which a separate /usr would pass for a root.
    roots = [volume for volume in roots if Root(volume.system.top).find("usr")] or roots
    if len(roots) != 1:
        raise BadImage(
            f"it has {len(roots) or 'no'} root file systems of a kind that Linkup reads: ext2 to ext4, XFS or "
            "squashfs, not encrypted. Mount the root, and check that directory."
        )
    root = Root(roots[0].system.top)
    mounts = {"": roots[0]}
    for source, directory in re.findall(
        r"^[ \t]*([^#\s]+)[ \t]+/(\w+)/?\s", root.text("/etc/fstab") or "", re.MULTILINE
    ):
        name = re.sub(r"^/dev/([shv]d[a-z]|xvd[a-z]|nvme\dn\dp)", "number ", source.replace('"', ""))
        name = re.sub(r"^/dev/disk/by-(\w+)/", r"\1=", name).lower()
        named = [volume for volume in volumes or () if name in map(str.lower, (*volume.names, *volume.system.names))]
        if named and directory in _MOUNTS:
            mounts[directory] = named[0]
            root.top.children()[directory] = named[0].system.top
        elif directory == "usr" and not root.find("usr/lib"):
            raise BadImage(f"its /usr is {source}, which Linkup cannot find on it. Mount it, and check that directory.")
    return Disk("qcow2" if is_qcow2 else "raw", root, mounts)


def _qcow2(file: IO[bytes]) -> IO[bytes]:
    size = file.seek(0, io.SEEK_END)
    reader = dissect("hypervisor.disk.qcow2").QCow2
    image = reader(file, allow_no_data_file=True, allow_no_backing_file=True)
    if image.header.backing_file_offset or image.needs_data_file:
        raise BadImage("it refers to another file, which Linkup does not follow. Flatten it with qemu-img convert.")
    # A cluster beyond the end of the file would read as if it were empty.
    step = 2 if image.has_subclusters else 1
    tables = {entry & _QCOW2_OFFSET for entry in image.l1_table} - {0}
    require_whole(len(tables) * image.cluster_size <= size and max(tables, default=0) < size)
    for table in tables:
        file.seek(table)
        entries = struct.unpack(f">{image.cluster_size // 8}Q", file.read(image.cluster_size))[::step]
        masks = (_QCOW2_OFFSET, image.cluster_offset_mask)
        require_whole(max(entry & masks[bool(entry & _QCOW2_COMPRESSED)] for entry in entries) < size)
    disk: IO[bytes] = image.open()
    return disk


def _volumes(disk: IO[bytes]) -> list[Volume] | None:
    size = disk.seek(0, io.SEEK_END)
    if whole := read_file_system(disk, size):
        return [Volume(whole, (0, size))]
    disk.seek(510)
    if disk.read(2) != b"\x55\xaa":
        return None
    disk.seek(0)
    volumes, physical = [], {}
    table = dissect("volume.disk").Disk(disk)
    for partition in table.partitions:
        # dissect leaves out the last sector of a GPT partition.
        length = (partition.raw.last_lba + 1) * _SECTOR - partition.offset if partition.guid else partition.size
        require_whole(partition.offset + length <= size)
        file = dissect("util.stream").RangeStream(disk, partition.offset, length)
        if b"LABELONE" in file.read(2048):
            physical[dissect("volume.lvm").LVM2Device(file)] = partition.offset
        elif system := read_file_system(file, length):
            own_id = partition.guid or f"{table.serial or 0:08x}-{partition.number:02x}"
            names = (f"number {partition.number}", f"PARTUUID={own_id}", f"PARTLABEL={partition.name}")
            volumes.append(Volume(system, (partition.offset, length), names))
    return [*volumes, *_logical_volumes(physical)]


def _logical_volumes(physical: dict[Any, int]) -> Iterator[Volume]:
    """Takes each physical volume with its offset."""
    if not physical:
        return
    group = dissect("volume.lvm").LVM2(list(physical)).vg
    for volume in group.lv:
        if volume.is_visible and volume.type != "thin-pool":
            file = volume.open()
            size = file.seek(0, io.SEEK_END)
            if system := read_file_system(file, size):
                mapped = "-".join(name.replace("-", "--") for name in (group.name, volume.name))
                names = (f"/dev/{group.name}/{volume.name}", f"/dev/mapper/{mapped}")
                yield Volume(system, _extent(volume, size, physical), names)


def _extent(volume: Any, size: int, offsets: dict[Any, int]) -> tuple[int, int] | None:
    stripes = [stripe for segment in volume.segments for stripe in getattr(segment, "stripes", ())]
    if len(stripes) != 1 or len(volume.segments) != 1:
        return None
    name, first = stripes[0]
    holder = volume.vg.physical_volumes[name]
    return offsets[holder.dev] + (holder.pe_start + first * volume.vg.extent_size) * _SECTOR, size
