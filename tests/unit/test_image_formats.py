"""Each format of image: sound, broken within, damaged, oversized, and with ways out of it."""

import gzip
import os
import random
import shutil
import tarfile
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.image import archive
from ansible_collections.linkup.rdma.plugins.plugin_utils.image.errors import BadImage
from ansible_collections.linkup.rdma.plugins.plugin_utils.image.formats import open_image
from support import roots
from support.roots import codes, tar_bytes

DRIVER = "etc/libibverbs.d/mlx5.driver"
BLOCK = b"blacklist mlx5_ib\n"


def plain_tar(directory):
    return roots.tar(directory, directory.with_suffix(".layer")).read_bytes()


def gzipped(path):
    path.write_bytes(gzip.compress(path.read_bytes(), 1))
    return path


def unpacked(path):
    directory = path.with_suffix(".layout")
    directory.mkdir()
    roots.run("tar", "-C", directory, "-xf", path)
    return directory


def wrapped(directory, target):
    roots.run("tar", "-C", directory.parent, "-cf", target, directory.name)
    return target


def xfs(directory, target):
    def entries(parent):
        for path in sorted(parent.iterdir()):
            if path.is_symlink():
                yield f"{path.name} l--777 0 0 {os.readlink(path)}"
            elif path.is_dir():
                yield from (f"{path.name} d--755 0 0", *entries(path), "$")
            else:
                yield f"{path.name} ---644 0 0 {path}"

    prototype = target.with_suffix(".prototype")
    prototype.write_text("\n".join(["none", "0 0", "d--755 0 0", *entries(directory), "$\n"]))
    roots.run("mkfs.xfs", "-q", "-p", prototype, "-d", f"file,name={target},size=300m")
    return target


def by_skopeo(transport):
    def pack(directory, target):
        layer = roots.tar(directory, target.with_suffix(".layer"))
        roots.run("skopeo", "--insecure-policy", "copy", f"tarball:{layer}", f"{transport}:{target}")
        return target

    return pack


def qcow2(*options):
    return lambda directory, target: roots.qcow2(
        roots.raw_disk(target.with_suffix(".raw"), [directory]), target, *options
    )


FORMATS = {
    "tar": roots.tar,
    "gzip": lambda directory, target: roots.tar(directory, target, "gzip -1"),
    "xz": lambda directory, target: roots.tar(directory, target, "xz -0"),
    "zstd": lambda directory, target: roots.tar(directory, target, "zstd"),
    "pzstd": lambda directory, target: roots.tar(directory, target, "pzstd -q"),
    "tar of a directory": wrapped,
    "squashfs": roots.squashfs,
    "squashfs xz": lambda directory, target: roots.squashfs(directory, target, "-comp", "xz"),
    "squashfs zstd": lambda directory, target: roots.squashfs(directory, target, "-comp", "zstd"),
    "squashfs lz4": lambda directory, target: roots.squashfs(directory, target, "-comp", "lz4"),
    "docker save": by_skopeo("docker-archive"),
    "docker save gzip": lambda directory, target: gzipped(roots.docker_save([plain_tar(directory)], target)),
    "oci": by_skopeo("oci-archive"),
    "oci xz": lambda directory, target: roots.oci([roots.tar(directory, target.with_suffix(".xz"), "xz -0")], target),
    "gpt": lambda directory, target: roots.raw_disk(target, [directory]),
    "mbr": lambda directory, target: roots.raw_disk(target, [directory], label="dos"),
    "xfs": xfs,
    "qcow2": qcow2(),
    "qcow2 zlib": qcow2("-c"),
    "qcow2 zstd": qcow2("-c", "-o", "compression_type=zstd"),
}


@pytest.fixture
def root(tmp_path):
    return roots.debian(tmp_path / "root")


def refusal(path):
    with pytest.raises(BadImage) as caught:
        codes(path)
    return str(caught.value)


def with_more(root, members, compress=False):
    target = roots.tar(root.path, root.path.with_suffix(".tar"))
    with tarfile.open(target, "a") as opened:
        roots.add_members(opened, members)
    return gzipped(target) if compress else target


@pytest.mark.parametrize("name", FORMATS)
def test_a_format_is_read_whatever_its_name_and_refused_when_cut_short(name, root, tmp_path):
    sound = FORMATS[name](root.path, tmp_path / "sound")
    before = sound.stat()
    assert codes(sound) == []
    assert (sound.stat().st_mtime_ns, sound.stat().st_size) == (before.st_mtime_ns, before.st_size)
    root.remove("usr/**/libmlx5.so.*")
    assert codes(FORMATS[name](root.path, tmp_path / "broken")) == ["provider-missing"]
    with sound.open("rb") as file:
        length = before.st_size if name == "xfs" else len(file.read().rstrip(b"\0"))
    os.truncate(sound, length * 2 // 3)
    assert "damaged" in refusal(sound)


@pytest.mark.parametrize("name", ["tar", "gzip", "xz", "zstd", "squashfs", "oci", "qcow2 zlib"])
def test_changed_bytes_give_a_verdict_or_a_refusal(name, root, tmp_path):
    image = FORMATS[name](root.path, tmp_path / "image")
    content, chance, refused = image.read_bytes(), random.Random(1), 0
    used = [place for place, byte in enumerate(content) if byte]
    for _ in range(8):
        changed = bytearray(content)
        for place in chance.sample(used, 8):
            changed[place] ^= 0xFF
        image.write_bytes(changed)
        try:
            codes(image)
        except BadImage:
            refused += 1
    has_checksum = name in ("gzip", "xz", "zstd")
    assert refused >= (8 if has_checksum else 1)


def test_xz_is_read_without_its_program(root, tmp_path, monkeypatch):
    image = FORMATS["xz"](root.path, tmp_path / "image")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert codes(image) == []


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is not a directory, a tar"),
        (b"PK\3\4" + bytes(4096), "it is not a directory, a tar"),
        (gzip.compress(bytes(4096)), "decompress it first"),
        (tar_bytes({"notes/a.txt": b"a"}), "no Linux root"),
    ],
    ids=["empty", "zip", "compressed disk", "other tar"],
)
def test_an_unknown_file_is_refused(content, words, tmp_path):
    (tmp_path / "image").write_bytes(content)
    assert words in refusal(tmp_path / "image")


def test_a_pipe_and_an_absent_file_are_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "Save it to a file" in refusal(tmp_path / "pipe")
    assert refusal(tmp_path / "absent") == "No such file or directory."


@pytest.mark.parametrize("kind", [tarfile.REGTYPE, tarfile.GNUTYPE_LONGNAME, tarfile.XHDTYPE])
def test_a_huge_member_is_refused_from_its_header(kind, tmp_path):
    info = tarfile.TarInfo("etc/huge")
    info.size, info.type = 1 << 32, kind
    (tmp_path / "image").write_bytes(gzip.compress(info.tobuf(tarfile.GNU_FORMAT) + bytes(1 << 20), 1))
    assert ("too large" if kind == tarfile.REGTYPE else "a header of 4,294,967,296") in refusal(tmp_path / "image")


def test_too_many_entries_and_a_huge_setting_are_refused(root, monkeypatch):
    image = with_more(root, {})
    monkeypatch.setattr(archive, "MOST_ENTRIES", 20)
    assert "more than 20 entries" in refusal(image)
    root.write("etc/modprobe.d/huge.conf")
    os.truncate(root.path / "etc/modprobe.d/huge.conf", 1 << 30)
    assert "huge.conf is too large" in refusal(root.path)


def test_links_that_multiply_are_refused(root):
    for number in range(30):
        root.link(f"usr/lib/modules/{roots.DEBIAN_KERNEL}/extra/{number}", ".")
    assert "paths lie along" in refusal(root.path)


@pytest.mark.parametrize("compress", [False, True])
def test_no_path_or_link_in_a_tar_touches_anything_outside(compress, root, tmp_path, monkeypatch):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "block.conf").write_bytes(BLOCK)
    monkeypatch.chdir(outside)
    members = [
        ("../outside/dots", b"x"),
        ("etc/../../etc/modprobe.d/dots.conf", BLOCK),
        (f"{outside}/block.conf.new", b"x"),
        ("door", (tarfile.SYMTYPE, str(outside))),
        ("door/block.conf", b"overwritten"),
        ("etc/modprobe.d/absolute.conf", (tarfile.SYMTYPE, f"{outside}/block.conf")),
        ("etc/modprobe.d/relative.conf", (tarfile.SYMTYPE, f"{'../' * 20}{outside}/block.conf")),
        ("etc/modprobe.d/hard.conf", (tarfile.LNKTYPE, f"{outside}/block.conf")),
        ("etc/modprobe.d/loop.conf", (tarfile.SYMTYPE, "loop.conf")),
        ("etc/modprobe.d/pipe.conf", (tarfile.FIFOTYPE, "")),
    ]
    image = with_more(root, members, compress)
    before = sorted(tmp_path.rglob("*"))
    assert codes(image) == []
    assert (sorted(tmp_path.rglob("*")), (outside / "block.conf").read_bytes()) == (before, BLOCK)


@pytest.mark.parametrize("name", ["directory", "gzip", "squashfs", "gpt"])
def test_a_link_resolves_within_the_image(name, root, tmp_path):
    pack = FORMATS.get(name, lambda directory, _: directory)
    outside = tmp_path / "outside/block.conf"
    outside.parent.mkdir()
    outside.write_bytes(BLOCK)
    root.link("etc/modprobe.d/absolute.conf", outside)
    root.link("etc/modprobe.d/relative.conf", "../../../outside/block.conf")
    root.link("usr/lib/modprobe.d", outside.parent)
    os.mkfifo(root.path / "etc/modprobe.d/pipe.conf")
    assert codes(pack(root.path, tmp_path / "first")) == []
    root.write(outside.relative_to("/"), BLOCK)
    assert codes(pack(root.path, tmp_path / "second")) == ["rdma-driver-not-loaded"]


def test_a_hard_link_and_a_later_member_count(root):
    linked = [("srv/block", BLOCK), ("etc/modprobe.d/a.conf", (tarfile.LNKTYPE, "srv/block"))]
    assert codes(with_more(root, linked, compress=True)) == ["rdma-driver-not-loaded"]
    assert codes(with_more(root, [*linked, ("etc/modprobe.d/a.conf", b"")])) == []


def test_a_name_that_is_not_text_is_spelt_out(root):
    root.write(os.fsdecode(b"etc/modprobe.d/\xff\x1b.conf"), BLOCK)
    assert roots.findings(root.path)[0].seen.isprintable()


@pytest.mark.parametrize("pack", [roots.docker_save, roots.oci, lambda *both: unpacked(roots.oci(*both))])
@pytest.mark.parametrize(
    ("layers", "expected"),
    [
        ([{"etc/libibverbs.d/.wh.mlx5.driver": b""}], ["provider-missing"]),
        ([{"etc/.wh.libibverbs.d": b""}], ["provider-missing"]),
        ([{"etc/libibverbs.d/.wh..wh..opq": b""}], ["provider-missing"]),
        ([{DRIVER: b"driver mlx5", "etc/libibverbs.d/.wh..wh..opq": b""}], []),
        ([{"etc/.wh.libibverbs.d": b""}, {DRIVER: b"driver mlx5"}], []),
        ([{"etc/libibverbs.d": (tarfile.DIRTYPE, ""), ".wh.boot": b"", "usr/lib/.wh.modules": b""}], []),
    ],
    ids=["file", "directory", "opaque", "opaque keeps its own", "restored", "no kernel"],
)
def test_layers_are_applied_in_order(pack, layers, expected, root, tmp_path):
    assert codes(pack([plain_tar(root.path), *map(tar_bytes, layers)], tmp_path / "image")) == expected


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        (b'[{"Layers": ["a.tar"]}, {"Layers": ["b.tar"]}]', "2 container images"),
        (b'[{"Layers": ["../root.layer"]}]', "it lacks ../root.layer"),
        (b"[{", "damaged"),
    ],
)
def test_a_container_archive_must_hold_one_whole_image(manifest, words, root, tmp_path):
    plain_tar(root.path)
    roots.SmallRoot(tmp_path / "saved").write("manifest.json", manifest)
    assert words in refusal(tmp_path / "saved")


@pytest.mark.parametrize("source", ["LABEL=part1", "/dev/sda1", "/dev/nvme0n1p1", "/dev/disk/by-label/part1"])
def test_a_separate_usr_is_found_by_fstab(source, root, tmp_path):
    usr = shutil.move(root.path / "usr", tmp_path / "usr")
    root.write("etc/fstab", f"# /dev/sda2 /usr ext4\n{source} /usr ext4 defaults 0 0\n")
    assert codes(roots.raw_disk(tmp_path / "disk", [usr, root.path])) == []


def test_a_separate_usr_with_an_etc_is_no_second_root(root, tmp_path):
    root.write("usr/etc/services")
    usr = shutil.move(root.path / "usr", tmp_path / "usr")
    (root.path / "usr").mkdir()
    root.write("etc/fstab", "LABEL=part1 /usr ext4 defaults 0 0\n")
    assert codes(roots.raw_disk(tmp_path / "disk", [usr, root.path])) == []


def test_a_disk_must_have_one_whole_root(root, tmp_path):
    assert "2 root file systems" in refusal(roots.raw_disk(tmp_path / "two", [root.path, root.path]))
    assert "no root file systems" in refusal(roots.raw_disk(tmp_path / "none", [root.path / "boot"]))
    root.remove("usr/lib")
    root.write("etc/fstab", "server.example:/usr /usr nfs defaults 0 0\n")
    assert "its /usr is server.example:/usr" in refusal(roots.raw_disk(tmp_path / "part", [root.path]))


def test_a_root_on_a_logical_volume(root, tmp_path):
    """The first MiB of the partition is what LVM 2.03 wrote for two volumes, of 4 and 8 MiB."""
    disk = roots.raw_disk(tmp_path / "disk", [root.path / "boot"], mib=32)
    with disk.open("r+b") as file:
        file.seek(1 << 20)
        file.write(gzip.decompress(Path(__file__).with_name("lvm-header.gz").read_bytes()))
    roots.run("mkfs.ext4", "-qF", "-E", f"offset={6 << 20},nodiscard", "-d", root.path, disk, "8M")
    assert codes(disk) == []
    with open_image(disk, ()) as image:
        assert image.disk.mounts[""].extent == (6 << 20, 8 << 20)


def test_a_qcow2_that_needs_another_file_is_refused(root, tmp_path):
    raw = roots.raw_disk(tmp_path / "base", [root.path])
    roots.run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", raw, tmp_path / "overlay")
    external = roots.qcow2(raw, tmp_path / "external", "-o", f"data_file={tmp_path / 'data'}")
    assert "does not follow" in refusal(tmp_path / "overlay")
    assert "does not follow" in refusal(external)
