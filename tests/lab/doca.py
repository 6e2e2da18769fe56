"""Signed repositories of stub packages, laid out as NVIDIA's, and a root that installs them with the real tools.

The packages' names, paths and scripts follow DOCA 3.2.1's mlnx-ofa_kernel. Their programs are empty, and the
kernel modules that DKMS builds do nothing. NVIDIA's real packages have never been installed.
"""

import hashlib
import json
import platform
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .guests.cache import cached
from .kernel_tools import KernelTools

GOOD, NEWER, DOES_NOT_BUILD, FAILS_TO_INSTALL = "3.2.1", "3.3.0", "3.4.0", "3.5.0"
MIRROR = "file:///srv/mirror"
UPDATER_CALLS = "/var/log/updater-calls"
OTHER_KERNEL = "6.1.0-1-old"
_ARCHITECTURE = {"aarch64": "arm64-sbsa"}.get(platform.machine(), platform.machine())
_MODULES = ("mlx_compat", "ib_core", "mlx5_core", "mlx5_ib", "ib_uverbs", "ib_umad", "rdma_ucm", "ib_ipoib")
_UNIT = "[Service]\nExecStart=/usr/sbin/opensm\n[Install]\nWantedBy=multi-user.target\n"


@dataclass(frozen=True)
class Flavour:
    name: str
    os_release: str
    directory: str
    libraries: tuple[str, ...]
    repositories: str

    @property
    def is_deb(self):
        return self.name == "debian"


FLAVOURS = {
    "debian": Flavour(
        "debian",
        "ID=debian\nVERSION_ID=12\n",
        "debian12",
        ("libibverbs1", "ibverbs-providers", "librdmacm1", "ibverbs-utils"),
        "/etc/apt/sources.list.d",
    ),
    "rocky": Flavour(
        "rocky",
        'ID=rocky\nID_LIKE="rhel centos fedora"\nVERSION_ID=9.6\n',
        "rhel9",
        ("libibverbs", "librdmacm", "libibverbs-utils"),
        "/etc/yum.repos.d",
    ),
    "sles": Flavour(
        "sles",
        "ID=sles\nID_LIKE=suse\nVERSION_ID=15.6\n",
        "sles15sp6",
        ("libibverbs1", "libibverbs", "librdmacm1", "libibverbs-utils"),
        "/etc/zypp/repos.d",
    ),
}


@dataclass
class Package:
    """`needs` maps a name to its exact version, or to None. Files in /etc are configuration files."""

    name: str
    version: str
    files: dict[str, str] = field(default_factory=dict)
    needs: dict[str, str | None] = field(default_factory=dict)
    recommends: tuple[str, ...] = ()
    after_install: str = ""
    before_removal: str = ""


def distribution_packages(flavour):
    parts = [Package(name, "44.0-1") for name in (*flavour.libraries, "rdma-core", "infiniband-diags", "srptools")]
    opensm = {"/usr/sbin/opensm": "inbox", "/usr/lib/systemd/system/opensm.service": _UNIT}
    if flavour.is_deb:
        opensm |= {"/etc/default/opensm": "PORTS=ALL\n", "/etc/init.d/opensm": "#!/bin/sh\n"}
    return [
        *parts,
        Package("mstflint", "4.21-1"),
        Package("pciutils", "9.9-1"),
        Package("opensm", "3.3.23-1", opensm, after_install="SYSTEMCTL_SKIP_SYSV=1 systemctl enable opensm.service"),
        Package("site-mpi", "1-1", needs={flavour.libraries[0]: None}),
        Package("site-pinned", "1-1", needs={flavour.libraries[0]: "44.0-1"}),
    ]


def doca_packages(flavour, doca):
    release = f"25.{doca.replace('.', '')}"
    version, name = f"{release}-1", "mlnx-ofed-kernel" if flavour.is_deb else "mlnx-ofa_kernel"
    utils = {"/etc/infiniband/openib.conf": "ONBOOT=yes\nRUN_FW_UPDATER_ONBOOT=yes\n"}
    opensm = {"/usr/sbin/opensm": "vendor", "/usr/lib/systemd/system/opensmd.service": _UNIT}
    parts = [
        *(Package(each, version) for each in (*flavour.libraries, "rdma-core", "infiniband-diags", "srptools")),
        Package("opensm", version, opensm, after_install="systemctl enable opensmd.service"),
        Package("ofed-scripts", version, {"/usr/bin/ofed_info": f"echo OFED-internal-{release}-1.0\n"}),
        Package("mft", version, {"/usr/bin/flint": ""}, after_install="exit 1" if doca == FAILS_TO_INSTALL else ""),
        Package(f"{name}-utils" if flavour.is_deb else name, version, utils),
        # One package that only this version has.
        Package(f"mlnx-tools-{doca.replace('.', '')}", version),
        Package(
            f"{name}-dkms",
            version,
            _driver_sources(name, release, doca),
            # As the real ones, these build for one kernel at most and hide a failure.
            after_install=f"dkms add {name}/{release} || :",
            before_removal=f"dkms remove {name}/{release} --all || :",
        ),
    ]
    if doca == FAILS_TO_INSTALL and not flavour.is_deb:
        # rpm only warns of a failing %post.
        parts[-1].after_install = f"rm -r /usr/src/{name}-{release}"
    updater = Package("mlnx-fw-updater", version, after_install=f"echo burn >> {UPDATER_CALLS}")
    members = [*parts, updater] if doca == NEWER else parts
    needs = {part.name: part.version for part in members}
    return [*parts, updater, Package("doca-ofed", f"{doca}-044000", needs=needs, recommends=(updater.name,))]


def _driver_sources(name, release, doca):
    header = f'#include <linux/module.h>\nMODULE_LICENSE("GPL");\nMODULE_VERSION("{release}");\n'
    sources = {f"{module}.c": header for module in _MODULES}
    sources["mlx_compat.c"] += "int compat; EXPORT_SYMBOL(compat);\n"
    sources["ib_core.c"] += "extern int compat; int *ofa_core = &compat; EXPORT_SYMBOL(ofa_core);\n"
    sources["mlx5_ib.c"] += "extern int *ofa_core; int **user = &ofa_core;\n"
    sources["mlx5_core.c"] += 'MODULE_ALIAS("pci:v000015B3d0000101Bsv*sd*bc*sc*i*");\n'
    if doca == DOES_NOT_BUILD:
        sources["mlx5_core.c"] += "#error not for this kernel\n"
    sources["Makefile"] = "".join(f"obj-m += {module}.o\n" for module in _MODULES)
    sources["headers.sh"] = '#!/bin/sh\nmkdir -p "$1" && cp Module.symvers "$1" || cp ../build/Module.symvers "$1"\n'
    sources["dkms.conf"] = (
        f'PACKAGE_NAME="{name}"\nPACKAGE_VERSION="{release}"\nAUTOINSTALL=yes\n'
        'POST_BUILD="headers.sh /usr/src/ofa_kernel/$arch/$kernelver"\n'
    ) + "".join(
        f"BUILT_MODULE_NAME[{number}]={module}; DEST_MODULE_LOCATION[{number}]=/kernel/vendor\n"
        for number, module in enumerate(_MODULES)
    )
    return {f"/usr/src/{name}-{release}/{path}": text for path, text in sources.items()}


# As NVIDIA's GPU driver: it looks for the stack's symbols when it is built, and without them it is an empty shell.
PEER_MEMORY = r"""
mkdir /usr/src/gpu-1 && cd /usr/src/gpu-1
printf '%s\n' PACKAGE_NAME=gpu PACKAGE_VERSION=1 'BUILT_MODULE_NAME[0]=nvidia-peermem' \
    'DEST_MODULE_LOCATION[0]=/updates' > dkms.conf
printf '%s\n' '#include <linux/module.h>' 'MODULE_LICENSE("GPL");' '#ifdef OFA' \
    'extern int *ofa_core; int **peer = &ofa_core;' '#endif' > nvidia-peermem.c
printf '%s\n' 'obj-m += nvidia-peermem.o' 'KBUILD_EXTRA_SYMBOLS := $(wildcard /usr/src/ofa_kernel/*/*/Module.symvers)' \
    'ccflags-y += $(if $(KBUILD_EXTRA_SYMBOLS),-DOFA)' > Makefile
dkms install gpu/1 -k "$(cat /proc/sys/kernel/osrelease)"
"""


def repositories():
    """A directory with `distribution/FLAVOUR`, NVIDIA's tree in `mirror`, `offline` packages and `other.asc`."""
    return cached("doca-stubs", [Path(__file__).read_text(), _ARCHITECTURE], _build_repositories)


def _build_repositories(top):
    home = top / "gnupg"
    home.mkdir(mode=0o700)
    gpg = ["gpg", "--homedir", home, "--batch", "--quiet"]
    try:
        keys = {}
        for name in ("vendor", "other"):
            _run(*gpg, "--passphrase", "", "--quick-gen-key", f"{name}@keys.example", "rsa2048", "sign", "never")
            keys[name] = _run(*gpg, "--armor", "--export", f"{name}@keys.example")
        (top / "other.asc").write_text(keys["other"])
        for flavour in FLAVOURS.values():
            _repository(top / "distribution" / flavour.name, flavour, distribution_packages(flavour), home)
            for doca in (GOOD, NEWER, DOES_NOT_BUILD, FAILS_TO_INSTALL):
                directory = top / "mirror" / doca / flavour.directory / _ARCHITECTURE
                _repository(directory, flavour, doca_packages(flavour, doca), home)
                (directory / "GPG-KEY-Mellanox.pub").write_text(keys["vendor"])
                if doca == GOOD:
                    _offline_package(top / "offline" / flavour.name, flavour, directory)
    finally:
        _run("gpgconf", "--homedir", home, "--kill", "all")


def _offline_package(directory, flavour, repository):
    directory.mkdir(parents=True)
    package = Package("doca-host", f"{GOOD}-044000", after_install="exit 1")
    (_deb if flavour.is_deb else _rpm)(directory, package, {f"usr/share/doca-host-{GOOD}/repo": repository})


def _repository(directory, flavour, packages, home):
    directory.mkdir(parents=True)
    files = [(_deb if flavour.is_deb else _rpm)(directory, package) for package in packages]
    if not flavour.is_deb:
        signing = {"_gpg_path": home, "_gpg_name": "vendor@keys.example", "__gpg": shutil.which("gpg")}
        _run("rpmsign", "--addsign", *(f"--define={name} {value}" for name, value in signing.items()), *files)
        _run("createrepo_c", "--quiet", directory)
        return
    index = "".join(
        f"{_run('dpkg-deb', '--field', file)}Filename: ./{file.name}\nSize: {file.stat().st_size}\n"
        f"SHA256: {hashlib.sha256(file.read_bytes()).hexdigest()}\n\n"
        for file in files
    ).encode()
    (directory / "Packages").write_bytes(index)
    checksum = f" {hashlib.sha256(index).hexdigest()} {len(index)} Packages"
    (directory / "Release").write_text(f"Date: Wed, 01 Jan 2025 00:00:00 UTC\nSHA256:\n{checksum}\n")
    signer = ["--homedir", home, "--batch", "--local-user", "vendor@keys.example"]
    _run("gpg", *signer, "--output", directory / "InRelease", "--clearsign", directory / "Release")


def _tree(directory, package, trees):
    tree = directory / "tree"
    tree.mkdir()
    for path, text in package.files.items():
        file = tree / path[1:]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        file.chmod(0o755 if text.startswith("#!") else 0o644)
    for path, source in (trees or {}).items():
        shutil.copytree(source, tree / path)
    return tree


def _deb(directory, package, trees=None):
    tree = _tree(directory, package, trees)
    needs = ", ".join(f"{name} (= {version})" if version else name for name, version in package.needs.items())
    fields = {
        "Package": package.name,
        "Version": package.version,
        "Architecture": "all",
        "Maintainer": "Nobody <nobody@keys.example>",
        "Depends": needs,
        "Recommends": ", ".join(package.recommends),
        "Description": "A stub",
    }
    control = {
        "control": "".join(f"{name}: {value}\n" for name, value in fields.items() if value),
        "conffiles": "".join(f"{path}\n" for path in package.files if path.startswith("/etc/")),
        "postinst": f"#!/bin/sh\n{package.after_install}\n",
        "prerm": f"#!/bin/sh\n{package.before_removal}\n",
    }
    (tree / "DEBIAN").mkdir(mode=0o755)
    for name, text in control.items():
        (tree / "DEBIAN" / name).write_text(text)
        (tree / "DEBIAN" / name).chmod(0o755)
    file = directory / f"{package.name}_{package.version}_all.deb"
    _run("dpkg-deb", "--root-owner-group", "-Zgzip", "--build", tree, file)
    shutil.rmtree(tree)
    return file


def _rpm(directory, package, trees=None):
    tree = _tree(directory, package, trees)
    version, release = package.version.split("-")
    # A source tree belongs to its package as a directory.
    paths = {"/".join(path.split("/")[:4]) if path.startswith("/usr/src/") else path for path in package.files}
    lines = [
        f"Name: {package.name}\nVersion: {version}\nRelease: {release}",
        "Summary: A stub\nLicense: GPL-3.0-or-later\nBuildArch: noarch\nAutoReqProv: no",
        *(f"Requires: {name} = {needed}" if needed else f"Requires: {name}" for name, needed in package.needs.items()),
        *(f"Recommends: {name}" for name in package.recommends),
        *(["Provides: /bin/sh"] if package.name == "pciutils" else []),
        f"%description\n%install\nmkdir -p %{{buildroot}}; cp -a {tree}/. %{{buildroot}}",
        f"%post\n{package.after_install or ':'}\n%preun\n{package.before_removal or ':'}\n%files",
        *(f"%config(noreplace) {path}" if path.startswith("/etc/") else path for path in sorted(paths)),
        *(f"/{path}" for path in trees or ()),
    ]
    work = directory / "work"
    work.mkdir()
    (work / "stub.spec").write_text("\n".join(lines) + "\n")
    macros = {"_topdir": work, "_dbpath": work, "_tmppath": work, "__os_install_post": "%{nil}"}
    _run(
        "rpmbuild",
        "--quiet",
        "-bb",
        *(f"--define={name} {value}" for name, value in macros.items()),
        work / "stub.spec",
    )
    file = Path(shutil.move(next(work.glob("RPMS/*/*.rpm")), directory))
    shutil.rmtree(tree)
    shutil.rmtree(work)
    return file


def _run(*argv):
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


class StackHost(KernelTools):
    """A root that passes for a host of the flavour, with a ConnectX-6 and the distribution's stack."""

    def __init__(self, folder, flavour):
        super().__init__(folder, ["cpio", "dnf", "rpm", "systemd", "zypper"], repositories())
        self.flavour = FLAVOURS[flavour]
        self.boot(self.next)
        url = f"file:///srv/distribution/{flavour}"
        if self.flavour.is_deb:
            repository = f"echo 'deb [trusted=yes] {url} ./' > /etc/apt/sources.list"
        else:
            repository = f"""mkdir -p {self.flavour.repositories} /etc/rpm /etc/dnf/vars /etc/depmod.d
printf '[base]\\nname=base\\nbaseurl={url}\\nenabled=1\\ngpgcheck=0\\n' > {self.flavour.repositories}/base.repo
echo '%_dbpath /var/lib/rpm' > /etc/rpm/macros
echo 9 > /etc/dnf/vars/releasever
echo 'search updates extra weak-updates built-in' > /etc/depmod.d/dist.conf
rm /etc/debian_version"""
        self.run(
            f"""{repository}
printf '{self.flavour.os_release}' > /etc/os-release
card=/sys/bus/pci/devices/0000:41:00.0
mkdir -p $card
echo 0x15b3 > $card/vendor
echo 0x101b > $card/device
for tool in /usr/sbin/update-initramfs /usr/bin/dracut; do
    printf '#!/bin/sh\\necho "$@" >> /var/log/initramfs-calls\\n' > $tool
    chmod +x $tool
done"""
        )
        self.install(*self.flavour.libraries, "rdma-core", "infiniband-diags", "mstflint", "pciutils", "site-mpi")

    def install(self, *names):
        command = {
            "debian": "apt-get update; apt-get install -y",
            "rocky": "dnf install -y",
            "sles": "zypper -n install",
        }
        self.run(f"{command[self.flavour.name]} {' '.join(names)}")

    def upgrade(self):
        command = {
            "debian": "apt-get update; apt-get dist-upgrade -y",
            "rocky": "dnf upgrade -y",
            "sles": "zypper -n up",
        }
        self.run(command[self.flavour.name])

    def packages(self):
        listing = "rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\\n' | grep -v ^gpg-pubkey"
        if self.flavour.is_deb:
            listing = "dpkg-query -W -f='${Package} ${Version}\\n'"
        return dict(map(str.split, self.run(listing).splitlines()))

    def module(self, doca, state="installed", check=False, **options):
        """Runs the driver_stack module."""
        source = {"doca": doca, "repository": MIRROR} if doca else {}
        arguments = {"ANSIBLE_MODULE_ARGS": {"state": state, **source, **options, "_ansible_check_mode": check}}
        script = f"python3 -B -m plugins.modules.driver_stack <<'END' || true\n{json.dumps(arguments)}\nEND"
        return json.loads(self.run(f"exec 2>&1\n{script}"))

    def driver(self, name="mlx5_core", field="version", kernel=None):
        return self.run(f"modinfo -k {kernel or self.next} -F {field} {name}").strip()

    def exists(self, path):
        return bool(self.run(f"ls -d {path} 2> /dev/null || true"))
