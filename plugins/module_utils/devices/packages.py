"""Installs packages with the distribution's own package manager."""

import functools
from typing import List, Optional, Sequence

from ..base.commands import Output, find_program, run
from ..base.finding import WHOLE_HOST, Finding, Refusal
from ..evidence.evidence import Evidence
from ..evidence.live import collect
from ..evidence.rows import Command
from .system import DEBIAN, EL, SUSE, System

# The distribution's own RDMA stack. The package that holds the verbs providers comes first.
INBOX = {
    DEBIAN: ("ibverbs-providers", "libibverbs1", "librdmacm1", "rdma-core", "ibverbs-utils", "infiniband-diags"),
    EL: ("libibverbs", "librdmacm", "rdma-core", "libibverbs-utils", "infiniband-diags"),
    SUSE: ("libibverbs", "libibverbs1", "librdmacm1", "rdma-core", "libibverbs-utils", "infiniband-diags"),
}
# The packages that the survey looks for, on any distribution.
KNOWN = (
    "ibverbs-providers",
    "ibverbs-utils",
    "infiniband-diags",
    "libibverbs",
    "libibverbs-utils",
    "libibverbs1",
    "librdmacm",
    "librdmacm1",
    "mstflint",
    "opensm",
    "rdma-core",
)
# Debian 13 and Ubuntu 24.04 renamed it for their 64-bit time_t. apt still takes the old name, and dpkg does not.
_RENAMED = {"librdmacm1t64": "librdmacm1"}
_DPKG_STATUS = ("-W", "-f=${{Package}} ${{db:Status-Status}}\\n")

ROWS = (
    Command("dpkg", ("dpkg-query",), (*_DPKG_STATUS, *KNOWN)),
    # A row of its own, since a stored capture's output counts only while its command is unchanged.
    Command(
        "dpkg-renamed", ("dpkg-query",), (*_DPKG_STATUS, *_RENAMED), only_with=("/var/lib/dpkg/info/librdmacm1t64*",)
    ),
    Command("rpm", ("rpm",), ("-qa", "--qf", "%{{NAME}}\\n", *KNOWN)),
)

_COMMANDS = {
    DEBIAN: ("apt-get install", "apt-get install --reinstall"),
    EL: ("yum install", "yum reinstall"),
    SUSE: ("zypper install", "zypper install --force"),
}
_APT_LOCK_WAIT = ("-o", "DPkg::Lock::Timeout=120")
_APT_KEEP_CONFIGURATION = ("-o", "Dpkg::Options::=--force-confdef", "-o", "Dpkg::Options::=--force-confold")
APT_OPTIONS = ("-y", "--no-install-recommends", *_APT_LOCK_WAIT, *_APT_KEEP_CONFIGURATION)
# zypper(8): done, but a reboot or a restart is advised, or some other repository did not refresh.
ZYPPER_DONE = (102, 103, 106)
QUIET_APT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_MODE": "l"}
# systemctl then enables units for the packages' scripts, and starts none, as in a chroot.
START_NOTHING = {"SYSTEMD_OFFLINE": "1"}


def read_installed(evidence: Evidence, system: System) -> Optional[List[str]]:
    """Those of KNOWN that are installed, or None if the package manager did not say."""
    output = evidence.output("dpkg" if system.family == DEBIAN else "rpm")
    # dpkg-query exits 1 when it has never heard of one of the names.
    if output is None or output.status > (1 if system.family == DEBIAN else 0):
        return None
    renamed = evidence.output("dpkg-renamed")
    rows = [line.split() for line in (output.stdout + (renamed.stdout if renamed else "")).splitlines()]
    names = {_RENAMED.get(row[0], row[0]) for row in rows if row and row[1:] in ([], ["installed"])}
    return sorted(names.intersection(KNOWN))


def require_supported(system: System) -> str:
    """The system's family."""
    too_old = system.family == EL and (system.major_version or 7) < 7
    if system.family is None or too_old:
        raise Refusal(
            Finding(
                "os-unsupported",
                WHOLE_HOST,
                f"the host runs {system.name or 'a system with no os-release file'}",
                "Debian, Ubuntu, EL 7 or later, or SUSE",
                "set this host up by hand, and leave it out of the run with --limit",
            )
        )
    return system.family


def install_command(family: Optional[str], names: Sequence[str], *, again: bool = False) -> str:
    """What an admin would type, for a finding's fix."""
    first_time, reinstall = _COMMANDS.get(family or "", ("install", "reinstall"))
    return f"{reinstall if again else first_time} {' '.join(names)}"


def install(system: System, names: Sequence[str], *, start: bool = True) -> None:
    """Installs the packages, and refuses unless those of them that are KNOWN are there afterwards."""
    family = require_supported(system)
    output = _install(family, names, start=start)
    installed = read_installed(collect(ROWS), system) or []
    if not output.ok or any(name in KNOWN and name not in installed for name in names):
        raise Refusal(
            Finding(
                "package-install-failed",
                WHOLE_HOST,
                output.error_text(),
                f"{', '.join(names)} installed",
                f"give the host a repository that has them, until this works: {install_command(family, names)}",
            )
        )


def reinstall(system: System, names: Sequence[str]) -> Output:
    return _install(require_supported(system), names, again=True)


def _install(family: str, names: Sequence[str], *, again: bool = False, start: bool = True) -> Output:
    # No timeout anywhere: a package manager that is killed leaves its database half-written.
    manage = functools.partial(run, timeout=None, env={**QUIET_APT, **({} if start else START_NOTHING)})
    if family == SUSE:
        force = ["--force"] if again else []
        output = manage(["zypper", "--non-interactive", "install", "--no-recommends", *force, *names])
        return output._replace(status=0) if output.status in ZYPPER_DONE else output
    if family == EL:
        return manage([find_program("dnf") or "yum", "reinstall" if again else "install", "-y", *names])
    argv = ["apt-get", "install", *APT_OPTIONS, "--no-remove", *(["--reinstall"] if again else []), *names]
    output = manage(argv)
    if not output.ok:
        # A fresh host has no package lists, and an old one has stale lists.
        manage(["apt-get", "update"])
        output = manage(argv)
    return output
