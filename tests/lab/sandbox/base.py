"""The layer that all sandboxes of a rack see over this machine's files: a bare OS, and the stand-ins."""

import functools
import glob
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

from .. import verbs
from ..card import tools
from .standins import COMMANDS, LIBRARY, catalogue
from .standins.modprobe import DEPENDENCIES

LAB = Path(__file__).parents[1]
PROGRAM_FOLDERS = ("usr/bin", "usr/sbin", "usr/local/bin", "usr/local/sbin")
# Whatever would act on, or tell of, the real machine. Some come back as stand-ins, or with their package.
HIDDEN_PROGRAMS = (
    "apt* dpkg* rpm dnf yum zypper mst* flint mlx* opensm osmtest ib* rdma devlink lspci setpci ethtool ifup "
    "ifdown nmcli netplan journalctl systemd-* udevadm lsmod insmod rmmod depmod kmod kexec halt poweroff "
    "update-initramfs dracut"
)
HIDDEN = (
    "etc/default/opensm etc/init.d/opensm etc/logrotate.d/opensm etc/opensm etc/rdma etc/infiniband* etc/libibverbs.d "
    "etc/network etc/netplan etc/NetworkManager etc/modules etc/ssh/ssh_host_* usr/sbin/policy-rc.d "
    "usr/lib/*/libibverbs usr/lib/*/libibverbs.so* root/.bashrc root/.profile root/.ssh root/.ansible"
)
EMPTIED = (
    "boot etc/modprobe.d etc/modules-load.d etc/security/limits.d etc/systemd usr/lib/systemd usr/lib/modprobe.d "
    "usr/lib/modules usr/lib/modules-load.d var/cache var/lib var/log"
)
SHARED_LIBRARY = ("-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-fno-delete-null-pointer-checks")
ENTRY = f"""#!/usr/bin/python3 -IS
import sys
sys.path.insert(0, "{LIBRARY}")
from lab.sandbox.standins import main
main()
"""
SSHD_CONFIG = """HostKey /etc/ssh/lab_host_key
AuthorizedKeysFile /etc/ssh/lab_authorized_keys
KexAlgorithms curve25519-sha256
PasswordAuthentication no
StrictModes no
UsePAM no
MaxSessions 100
Subsystem sftp internal-sftp
"""
NETWORKD_UNIT = """[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/bin/mkdir -p /run/systemd/netif
ExecStart=/usr/bin/networkctl reload
ExecReload=/usr/bin/networkctl reload
[Install]
WantedBy=multi-user.target
"""


def build(rack):
    """Make `rack`/base, with the client's key and the hosts' one key beside it."""
    base = rack / "base"
    patterns = [*HIDDEN_PROGRAMS.split(), *catalogue.DIAGNOSTICS]
    for pattern in [*HIDDEN.split(), *(f"{folder}/{name}" for folder in PROGRAM_FOLDERS for name in patterns)]:
        for path in glob.glob(pattern, root_dir="/"):
            if not os.path.islink(os.path.dirname(f"/{path}")):
                os.mknod(_vacant(base / path), stat.S_IFCHR, 0)  # overlayfs's whiteout
    for path in EMPTIED.split():
        (base / path).mkdir(parents=True)
        os.setxattr(base / path, "trusted.overlay.opaque", b"y")

    library = base / LIBRARY.lstrip("/")
    shutil.copytree(LAB, library / "lab", ignore=shutil.ignore_patterns("guests"))
    _put(library / "standin", ENTRY, 0o755)
    _put(library / "preload.so", _compiled("sandbox/preload.c", *SHARED_LIBRARY), 0o755)
    _put(library / "ask", _compiled("sandbox/ask.c"), 0o755)
    _put(library / verbs.SONAME, verbs.build().read_bytes(), 0o755)
    _put(library / "vsec.so", _compiled("card/mlx5/vsec.c", *SHARED_LIBRARY, "-O2"), 0o755)
    _put(library / "firmware-tool", (LAB / "card/mlx5/launcher.sh").read_text(), 0o755)
    for path in (*COMMANDS, *(f"{LIBRARY}/mlx4/{name}" for name in tools.NAMES)):
        _vacant(base / path.lstrip("/")).symlink_to(f"{LIBRARY}/standin")
    for path in ("usr/bin/ip", "usr/sbin/ip", "usr/bin/dmesg"):
        _vacant(base / path).symlink_to(f"{LIBRARY}/ask")
    _vacant(base / "usr/lib/systemd/systemd").symlink_to("/bin/cat")

    for key in ("key", "host_key"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", rack / key], check=True)
    _put(base / "etc/ssh/lab_host_key", (rack / "host_key").read_text(), 0o600)
    modules = f"usr/lib/modules/{os.uname().release}"
    files = {
        "etc/ld.so.preload": f"{LIBRARY}/preload.so\n",
        "etc/ssh/sshd_config": SSHD_CONFIG,
        "etc/ssh/lab_authorized_keys": (rack / "key.pub").read_text(),
        "etc/passwd": "root:x:0:0::/root:/bin/sh\nsshd:x:100:65534::/run/sshd:/usr/sbin/nologin\n"
        "tester:x:1000:65534::/var/tmp:/bin/sh\nnobody:x:65534:65534::/nonexistent:/usr/sbin/nologin\n",
        "etc/sudoers": "Defaults !fqdn\ntester ALL=(ALL) NOPASSWD: ALL\nroot ALL=(ALL) ALL\n",
        "etc/shadow": "root:*:::::::\ntester:*:::::::\n",
        "usr/lib/systemd/system/systemd-networkd.service": NETWORKD_UNIT,
        f"{modules}/modules.builtin": "",
        f"{modules}/modules.dep": "".join(
            f"kernel/{name}.ko:{''.join(f' kernel/{each}.ko' for each in needs)}\n"
            for name, needs in DEPENDENCIES.items()
        ),
    }
    for path, text in files.items():
        _put(base / path, text)


def keep_zipped_bytecode(rack):
    """Halves the cost of a module. The folder is shared by all racks that this process starts."""
    script = (LAB / "guests/recipe/sitecustomize.py").read_text()
    for path in glob.glob("etc/python3.*/sitecustomize.py", root_dir="/"):
        _put(rack / "base" / path, script.replace("/run/zipped-bytecode", _bytecode_folder().name))


@functools.cache
def _bytecode_folder():
    return tempfile.TemporaryDirectory(prefix="linkup-bytecode-", dir="/tmp")


@functools.cache
def _compiled(source, *flags):
    with tempfile.NamedTemporaryFile() as output:
        subprocess.run(["gcc", *flags, "-o", output.name, LAB / source], check=True)
        return Path(output.name).read_bytes()


def _put(path, content, mode=0o644):
    _vacant(path).write_bytes(content if isinstance(content, bytes) else content.encode())
    path.chmod(mode)


def _vacant(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    return path
