"""Builds the initramfs that puts a RAM overlay on the image's root, adds the probe, and starts the image's systemd.

The image's own initramfs may know only its real disks or a network root, and would write to what it mounts.
"""

import shlex
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from ....module_utils.image import guest
from .drives import Drive

UNIT = "linkup-probe.service"
# The first drive takes the probe's answer, and the image's follow.
_ANSWER_DISK = "/dev/vda"
_POWER_OFF = f"{guest.DIRECTORY}/busybox poweroff -f"

_INIT = """\
#!/linkup/busybox sh
set -e
/linkup/busybox mkdir -p /bin /dev /image /ram /new
/linkup/busybox --install -s /bin
PATH=/bin
mount -t devtmpfs dev /dev
for module in $(ls /modules); do insmod "/modules/$module" || true; done
mount -t tmpfs -o mode=755 ram /ram
# Takes a drive, its kind, its directory in the root, and the directory on it.
overlay() {{
    mkdir -p "/image/$1" "/ram/$1/upper" "/ram/$1/work" "/new/$3"
    # A journal cannot be replayed on a read-only drive.
    mount -t "$2" -o ro "/dev/$1" "/image/$1" || mount -t "$2" -o ro,norecovery "/dev/$1" "/image/$1"
    mkdir "/lower-$1"
    mount -o bind "/image/$1/$4" "/lower-$1"
    mount -t overlay -o "lowerdir=/lower-$1,upperdir=/ram/$1/upper,workdir=/ram/$1/work" overlay "/new/$3"
}}
{overlays}
mkdir -p /new/run /new/dev /new/proc /new/sys
mount -t tmpfs -o mode=755 run /new/run
mkdir -p /new/run/systemd
cp -r /linkup /new{directory}
cp -r /units /new/run/systemd/system
mount -o move /dev /new/dev
exec switch_root /new {systemd}
"""
# It comes after systemd's early boot, with udev and modules-load.d, and starts none of the image's services.
_SERVICE = """\
[Service]
Type=oneshot
ExecStart={python} -B {directory}/probe.py
ExecStopPost={power_off}
StandardOutput=journal+console
"""
# Nobody is there to use an emergency shell.
_EMERGENCY = f"[Unit]\nDefaultDependencies=no\n[Service]\nExecStart={_POWER_OFF}\n"


def add_init(stage: Path, drives: Iterable[Drive], wrapper: str, systemd: str) -> None:
    """`wrapper` is the directory within the first drive that holds the root."""
    overlays = [
        ["overlay", f"vd{letter}", drive.kind, drive.directory, "" if drive.directory else wrapper]
        for letter, drive in zip("bcde", drives, strict=False)
    ]
    script = _INIT.format(overlays="\n".join(map(shlex.join, overlays)), directory=guest.DIRECTORY, systemd=systemd)
    (stage / "init").write_text(script, errors="surrogateescape")
    (stage / "init").chmod(0o755)


def add_probe(stage: Path, busybox: str, python: str, modules: Sequence[str]) -> None:
    own = stage / "linkup"
    shutil.copytree(Path(guest.__file__).parents[1], own / "module_utils", ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(busybox, own / "busybox")
    (own / "probe.py").write_text(f"from module_utils.image.guest import main\nmain({_ANSWER_DISK!r}, {modules!r})\n")
    units = stage / "units"
    units.mkdir()
    (units / UNIT).write_text(_SERVICE.format(python=python, directory=guest.DIRECTORY, power_off=_POWER_OFF))
    (units / "emergency.service").write_text(_EMERGENCY)


def pack(stage: Path, busybox: str, target: Path) -> None:
    names = "".join(f"{path.relative_to(stage)}\n" for path in sorted(stage.rglob("*")))
    with target.open("wb") as file:
        argv = [busybox, "cpio", "-o", "-H", "newc", "-R", "0:0"]
        subprocess.run(argv, cwd=stage, input=names.encode(), stdout=file, stderr=subprocess.DEVNULL, check=True)
