"""Small roots with the layout of a provisioned Debian or EL, and the formats that images come in."""

import gzip
import hashlib
import io
import json
import lzma
import shutil
import subprocess
import tarfile
from pathlib import Path

from ansible_collections.linkup.rdma.plugins.plugin_utils.image.review import Request, review

DEBIAN_KERNEL = "6.1.0-30-amd64"
EL_KERNEL = "5.14.0-503.el9.x86_64"
DEBIAN_LIBRARIES = "usr/lib/x86_64-linux-gnu"

_RDMA = "kernel/drivers/infiniband"
_MELLANOX = "kernel/drivers/net/ethernet/mellanox"
# Each module's directory, and what it depends on.
MODULES = {
    "ib_core": (f"{_RDMA}/core", ""),
    "ib_uverbs": (f"{_RDMA}/core", "ib_core"),
    "ib_umad": (f"{_RDMA}/core", "ib_core"),
    "rdma_cm": (f"{_RDMA}/core", "ib_core"),
    "rdma_ucm": (f"{_RDMA}/core", "rdma_cm ib_uverbs ib_core"),
    "ib_ipoib": (f"{_RDMA}/ulp/ipoib", "ib_core"),
    "mlxfw": (f"{_MELLANOX}/mlxfw", ""),
    "mlx5_core": (f"{_MELLANOX}/mlx5/core", "mlxfw"),
    "mlx5_ib": (f"{_RDMA}/hw/mlx5", "ib_uverbs ib_core mlx5_core mlxfw"),
    "mlx4_core": (f"{_MELLANOX}/mlx4", ""),
    "mlx4_en": (f"{_MELLANOX}/mlx4", "mlx4_core"),
    "mlx4_ib": (f"{_RDMA}/hw/mlx4", "ib_uverbs ib_core mlx4_core"),
}
MLX5_STACK = [name for name in MODULES if "mlx4" not in name]


class SmallRoot:
    def __init__(self, path):
        self.path = Path(path)

    def write(self, name, content=""):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def link(self, name, target):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(target)

    def remove(self, pattern):
        paths = list(self.path.glob(pattern))
        assert paths, pattern
        for path in paths:
            (shutil.rmtree if path.is_dir() and not path.is_symlink() else Path.unlink)(path)

    def add_kernel(self, release, suffix=".ko", added=(), added_to="updates/dkms", built_for=None):
        """The modules `added` override the kernel's own. If they were `built_for` another kernel, they are links."""
        directory = f"usr/lib/modules/{release}"
        files = {name: f"{place}/{name}{suffix}" for name, (place, _) in MODULES.items()}
        for path in files.values():
            self.write(f"{directory}/{path}", lzma.compress(b"\x7fELF", preset=0) if suffix == ".ko.xz" else b"\x7fELF")
        for name in added:
            files[name] = f"{added_to}/{name}.ko"
            if built_for:
                self.write(f"usr/lib/modules/{built_for}/extra/mlnx/{name}.ko")
                self.link(f"{directory}/{files[name]}", f"/lib/modules/{built_for}/extra/mlnx/{name}.ko")
            else:
                self.write(f"{directory}/{files[name]}")
        lines = (f"{files[name]}: {' '.join(map(files.get, needs.split()))}\n" for name, (_, needs) in MODULES.items())
        self.write(f"{directory}/modules.dep", "".join(lines))
        self.write(f"{directory}/modules.builtin", "kernel/fs/ext4/ext4.ko\n")
        self.write(f"boot/vmlinuz-{release}", "kernel")


def _provisioned(path, os_release, libraries):
    root = SmallRoot(path)
    root.write("usr/lib/os-release", os_release)
    root.link("etc/os-release", "../usr/lib/os-release")
    root.link("lib", "usr/lib")
    root.write(f"{libraries}/libibverbs.so.1.14.44.0", b"\x7fELF\0libnl-3.so.200\0IBVERBS_PRIVATE_34\0GLIBC_2.34\0")
    root.link(f"{libraries}/libibverbs.so.1", "libibverbs.so.1.14.44.0")
    root.write(f"{libraries}/libnl-3.so.200")
    for provider in ("mlx4", "mlx5"):
        root.write(f"{libraries}/lib{provider}.so.1.24.44.0")
        root.link(f"{libraries}/libibverbs/lib{provider}-rdmav34.so", f"../lib{provider}.so.1.24.44.0")
        root.write(f"etc/libibverbs.d/{provider}.driver", f"driver {provider}\n")
    root.write("etc/modules-load.d/linkup.conf", "mlx5_core\nmlx5_ib\nib_uverbs\nrdma_ucm\nib_umad\n")
    root.write("etc/security/limits.d/99-linkup.conf", "* - memlock unlimited\n")
    root.write("etc/systemd/system.conf.d/99-linkup.conf", "[Manager]\nDefaultLimitMEMLOCK=infinity\n")
    return root


def debian(path, suffix=".ko"):
    root = _provisioned(path, 'ID=debian\nVERSION_ID="12"\n', DEBIAN_LIBRARIES)
    root.add_kernel(DEBIAN_KERNEL, suffix)
    return root


def el(path):
    root = _provisioned(path, 'ID="rocky"\nID_LIKE="rhel centos fedora"\nVERSION_ID="9.5"\n', "usr/lib64")
    root.link("lib64", "usr/lib64")
    root.add_kernel(EL_KERNEL, ".ko.xz")
    return root


def findings(path, **request):
    (report,) = review(Path(path), Request(**request)).hosts.values()
    return report.findings


def codes(path, **request):
    """Errors as they are, and anything else with its severity."""
    found = findings(path, **request)
    return sorted(item.code if item.severity == "error" else f"{item.severity} {item.code}" for item in found)


def run(*argv, stdin=None):
    subprocess.run(list(map(str, argv)), input=stdin, text=True, check=True, stdout=subprocess.DEVNULL)


def tar(directory, target, compressor=None):
    run("tar", "-C", directory, *(["-I", compressor] if compressor else []), "-cf", target, ".")
    return target


def squashfs(directory, target, *options):
    run("mksquashfs", directory, target, "-quiet", "-no-progress", "-mem", "128M", *options)
    return target


def tar_bytes(members):
    """Takes names with their content as bytes, or with (kind, link)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        add_members(archive, members)
    return buffer.getvalue()


def add_members(archive, members):
    for name, content in members.items() if isinstance(members, dict) else members:
        info = tarfile.TarInfo(name)
        if isinstance(content, Path):
            archive.add(content, name)
        elif isinstance(content, bytes):
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
        else:
            info.type, info.linkname = content
            archive.addfile(info)


def docker_save(layers, target):
    """`layers` are tars, as bytes or files, the lowest first. They are stored in the opposite order."""
    names = [f"{number:064x}/layer.tar" for number in range(len(layers))]
    manifest = [{"Config": "config.json", "RepoTags": ["golden:latest"], "Layers": names}]
    members = [*reversed(list(zip(names, layers, strict=True))), ("manifest.json", json.dumps(manifest).encode())]
    with tarfile.open(target, "w") as archive:
        add_members(archive, members)
    return target


def oci(layers, target):
    """With an attestation beside the image, as docker buildx writes it."""
    blobs = {}

    def blob(kind, content):
        content = json.dumps(content).encode() if isinstance(content, dict) else content
        digest = hashlib.sha256(content).hexdigest()
        blobs[f"blobs/sha256/{digest}"] = content
        return {"mediaType": kind, "digest": f"sha256:{digest}", "size": len(content)}

    def manifest(*parts):
        config = blob("application/vnd.oci.image.config.v1+json", {"os": "linux"})
        return blob("application/vnd.oci.image.manifest.v1+json", {"config": config, "layers": parts})

    packed = [layer.read_bytes() if isinstance(layer, Path) else gzip.compress(layer, 1) for layer in layers]
    image = manifest(*(blob("application/vnd.oci.image.layer.v1.tar+gzip", layer) for layer in packed))
    attestation = manifest(blob("application/vnd.in-toto+json", {"predicate": {}}))
    index = {"manifests": [blob("application/vnd.oci.image.index.v1+json", {"manifests": [image, attestation]})]}
    with tarfile.open(target, "w") as archive:
        add_members(archive, {**blobs, "index.json": json.dumps(index).encode(), "oci-layout": b"{}"})
    return target


def raw_disk(target, directories, mib=8, label="gpt"):
    """An ext4 partition of `mib` for each directory, labelled part1, part2 and so on."""
    with open(target, "wb") as file:
        file.truncate((len(directories) * mib + 2) << 20)
    table = "".join(f"start={1 + number * mib}MiB,size={mib}MiB\n" for number in range(len(directories)))
    run("sfdisk", "--quiet", "--no-reread", "--no-tell-kernel", "--label", label, target, stdin=table)
    for number, directory in enumerate(directories):
        place = f"offset={(1 + number * mib) << 20},nodiscard"
        run("mkfs.ext4", "-qF", "-L", f"part{number + 1}", "-E", place, "-d", directory, target, f"{mib}M")
    return target


def qcow2(raw, target, *options):
    run("qemu-img", "convert", "-f", "raw", "-O", "qcow2", *options, raw, target)
    return target
