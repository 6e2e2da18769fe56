"""Builds the new stack's modules where the host does not see them, and checks that they would load."""

import os
import re
import shlex
from typing import Collection, List, NamedTuple, Sequence

from ...base.commands import run
from ...base.files import replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.cards import Card
from ...devices.packages import QUIET_APT
from ...maintenance.stack_record import DIRECTORY
from ..kernel.api import Signing
from . import dkms

LOG = f"{DIRECTORY}/build.log"

# NVIDIA's build writes outside DKMS's tree, over the headers of the stack in use. So it runs in a mount namespace
# in which all that it writes goes to memory.
_ISOLATE = r"""
scratch=$1 new=$2
mount -t tmpfs tmpfs "$scratch"
# With no initramfs in sight, DKMS rebuilds none.
mount -t tmpfs tmpfs /boot
for directory in /usr/src /lib/modules /var/lib/dkms /etc /var/lib/alternatives /var/lib/dpkg/alternatives; do
    [ -d "$directory" ] || continue
    layer=$scratch$directory
    mkdir -p "$layer/upper" "$layer/work"
    mount -t overlay overlay -o "lowerdir=$directory,upperdir=$layer/upper,workdir=$layer/work" "$directory"
done
build() {
    "$@" || [ $? = NOT_FOR_THIS_KERNEL ] && return
    echo "linkup failed $4 $5"
    grep -sh -m 3 -iE 'error[: ]' "/var/lib/dkms/$4/build/make.log" | sed 's/^/linkup error /'
    exit 1
}
describe() {
    for field in filename signer alias; do
        modinfo -k "$1" -F $field "$2" | sed "s|^|linkup $1 $2 $field |"
    done
}
""".replace("NOT_FOR_THIS_KERNEL", str(dkms.NOT_FOR_THIS_KERNEL))
_DRIVERS = ("mlx5_core", "mlx5_ib")


class Build(NamedTuple):
    """`unpacked` is a directory with the files of the new packages. `old_paths` are those of NVIDIA's old ones."""

    stack: str
    is_vendor: bool
    kernels: Sequence[str]
    unpacked: str
    old_paths: Collection[str]
    dependents: Sequence[dkms.Package]


def dry_build(build: Build, cards: Sequence[Card], signing: Signing) -> None:
    """Raises Refusal unless each kernel would have modules that load and know the cards."""
    scratch = f"{DIRECTORY}/scratch"
    os.makedirs(scratch, exist_ok=True)
    isolated = ["nice", "unshare", "--mount", "sh", "-es", scratch, build.unpacked]
    # In braces, so that the shell reads all of the script before any command can take it for its own input.
    output = run(isolated, timeout=None, env=QUIET_APT, stdin=f"{{\n{_script(build)}\n}} < /dev/null 2>&1\n")
    replace_file(LOG, output.text)
    if not output.ok:
        raise Refusal(_failure(build, output.stdout, output.error_text()))
    for kernel in build.kernels:
        _check_drivers(build, kernel, output.stdout, cards)
        if build.is_vendor and signing.enforced:
            _check_signature(build, kernel, output.stdout, signing)


def _script(build: Build) -> str:
    old_files = [path for path in build.old_paths if re.match(r"(/usr)?/lib/modules/.*\.ko|/usr/src/[^/]+$", path)]
    lines = [_ISOLATE]
    lines += [f"dkms remove {shlex.quote(str(old))} --all || true" for old in dkms.sources_among(build.old_paths)]
    lines += [
        _quoted(["rm", "-rf", *old_files, *dkms.VENDOR_HEADERS]),
        "find /lib/modules/ -name '*.ko*' -xtype l -delete",
        '[ ! -d "$new/usr/src" ] || cp -a "$new/usr/src/." /usr/src/',
        'for top in lib usr/lib; do [ ! -d "$new/$top/modules" ] || cp -a "$new/$top/modules/." /lib/modules/; done',
        '[ ! -d "$new/etc/depmod.d" ] || cp -a "$new/etc/depmod.d" /etc/',
    ]
    sources = dkms.sources_in(build.unpacked)
    for kernel in build.kernels:
        lines += [_quoted(["build", *argv]) for argv in dkms.build_commands(kernel, sources, build.dependents)]
        lines += [_quoted(["depmod", kernel]), *(_quoted(["describe", kernel, name]) for name in _DRIVERS)]
    return "\n".join(lines)


def _failure(build: Build, log: str, error_text: str) -> Finding:
    failed = re.search(r"(?m)^linkup failed (\S+) (\S+)$", log)
    errors = "; ".join(line.strip() for line in re.findall(r"(?m)^linkup error (.*)", log)) or error_text
    fix = f"read {LOG} on the host"
    if not failed:
        return Finding("driver-build-failed", WHOLE_HOST, f"the test build could not run: {errors}", "a build", fix)
    package, kernel = failed.groups()
    if package in map(str, build.dependents):
        seen = f"{package} depends on the RDMA stack, and does not build with {build.stack} for {kernel}: {errors}"
        return Finding("driver-dependent-module", WHOLE_HOST, seen, "a build", f"{fix}; upgrade or remove {package}")
    seen = f"{package} of {build.stack} does not build for kernel {kernel}: {errors}"
    fix += "; choose a DOCA version that supports this kernel"
    return Finding("driver-build-failed", WHOLE_HOST, seen, "modules for the running and the next kernel", fix)


def _check_drivers(build: Build, kernel: str, log: str, cards: Sequence[Card]) -> None:
    for name in _DRIVERS:
        paths = _described(log, kernel, name, "filename")
        is_kernels_own = any(f"/{kernel}/kernel/" in path or path == "(builtin)" for path in paths)
        if not paths or is_kernels_own == build.is_vendor:
            seen = f"{build.stack} would give kernel {kernel} no {name} of its own"
            fix = "install the kernel's package of extra modules, or the distribution's standard kernel"
            if build.is_vendor:
                fix = "choose DOCA 3.2 or later, which uses DKMS, or add doca-kernel-support's RPMs to a mirror"
            raise Refusal(Finding("driver-build-failed", WHOLE_HOST, seen, "modules for each kernel", fix))
    aliases = "\n".join(_described(log, kernel, "mlx5_core", "alias")).lower()
    known = {":".join(ids) for ids in re.findall(r"pci:v0000(\w{4})d0000(\w{4})", aliases)}
    for card in (card for card in cards if known and card.family == "mlx5" and card.pci_id not in known):
        seen = f"the mlx5_core of {build.stack} for kernel {kernel} does not know the {card.model}"
        fix = "choose a newer DOCA version" if build.is_vendor else "install a newer kernel, or stay on DOCA"
        raise Refusal(Finding("stack-unsupported", card.pci, seen, "a stack that drives each card", fix))


def _check_signature(build: Build, kernel: str, log: str, signing: Signing) -> None:
    signer = "".join(_described(log, kernel, "mlx5_core", "signer"))
    certificate = "".join(re.findall(r"(?m)^Public certificate \(MOK\): (\S+)$", log)[:1])
    # Each key that DKMS makes has the same name, so the name alone does not show that this one is enrolled.
    is_another_key = certificate and (
        not os.path.exists(certificate) or "is not enrolled" in run(["mokutil", "--test-key", certificate]).text
    )
    if not signer or is_another_key or not any(signer in key for key in signing.keys):
        how = f"are signed by {signer}, whose key is not enrolled" if signer else "are not signed"
        seen = f"Secure Boot would refuse the modules of {build.stack}: they {how}"
        fix = (
            "give DKMS a key (mok_signing_key and mok_certificate in /etc/dkms/framework.conf), "
            "enrol it with mokutil --import, and confirm that on the console at the next boot"
        )
        raise Refusal(Finding("module-signature-rejected", WHOLE_HOST, seen, "modules that Secure Boot accepts", fix))


def _described(log: str, kernel: str, module: str, field: str) -> List[str]:
    return re.findall(f"(?m)^linkup {re.escape(kernel)} {module} {field} (.+)$", log)


def _quoted(argv: Sequence[str]) -> str:
    return " ".join(map(shlex.quote, argv))
