"""Says whether a program in an image could open the cards."""

import fnmatch
import re
from collections.abc import Iterator, Sequence

from ...module_utils.base.finding import WHOLE_HOST, Finding
from ...module_utils.base.hardware import FAMILIES
from ...module_utils.devices.packages import INBOX, install_command
from ...module_utils.devices.system import System
from ...module_utils.evidence.evidence import Evidence
from ...module_utils.evidence.rows import Entries, Texts
from ...module_utils.subjects.drivers.facts import Verbs

_DIRECTORIES = ("/lib/*-linux-gnu", "/lib64", "/lib")
_LIBRARIES = tuple(f"/usr{directory}/libibverbs.so.1" for directory in _DIRECTORIES)
# libibverbs loads only the providers whose file names carry the number of this symbol version.
_INTERFACE = "IBVERBS_PRIVATE_"
# Up to rdma-core 14, as in CentOS 7.4, that number was 2 whatever the version.
_OLD_NUMBERS = {"13": "2", "14": "2"}

# Slimming an image tends to take these, and libibverbs is linked with them.
_NETLINK = ("libnl-3.so.200", "libnl-route-3.so.200")

ROWS = (
    Texts(_LIBRARIES, lines=f"{_INTERFACE}|libnl"),
    Entries(
        tuple(f"{top}{directory}/{name}" for top in ("", "/usr") for directory in _DIRECTORIES for name in _NETLINK)
    ),
)


def unusable(evidence: Evidence, system: System, verbs: Verbs, families: Sequence[str]) -> Iterator[Finding]:
    libraries = [evidence.texts[path] for pattern in _LIBRARIES for path in fnmatch.filter(evidence.texts, pattern)]
    fix = _reinstall(system)
    if not libraries:
        yield Finding("libibverbs-missing", WHOLE_HOST, "there is no libibverbs.so.1", "libibverbs", fix)
        return
    for name in _NETLINK:
        if any(name in library for library in libraries) and not fnmatch.filter(evidence.modes, f"*/{name}"):
            seen = f"libibverbs.so.1 cannot be loaded, as there is no {name}"
            yield Finding(
                "libibverbs-missing", name, seen, "the libraries that libibverbs needs", "install libnl 3 again"
            )
    versions = re.findall(f"{_INTERFACE}([0-9]{{1,4}})", " ".join(libraries))
    interfaces = {_OLD_NUMBERS.get(version, version) for version in versions}
    for provider in (FAMILIES[family].provider for family in families):
        built_for = set(re.findall(rf"/lib{provider}-rdmav([0-9]+)\.so$", "\n".join(evidence.modes), re.MULTILINE))
        if provider not in (verbs.providers or ()):
            lacking = f"/etc/libibverbs.d/{provider}.driver" if built_for else f"library for the {provider} provider"
            seen = f"there is no {lacking}, so programs would find no device"
            yield Finding("provider-missing", provider, seen, f"the {provider} provider", fix)
        elif interfaces and interfaces.isdisjoint(built_for):
            seen = f"libibverbs loads providers of version {min(interfaces)}, and {provider} is of {min(built_for)}"
            yield Finding("userspace-mismatch", provider, seen, "libibverbs and providers of one release", fix)


def _reinstall(system: System) -> str:
    if system.vendor_stack or system.family is None:
        return "install libibverbs and its providers from the RDMA stack that this image uses"
    names = [name for name in INBOX[system.family] if "ibverbs" in name and "utils" not in name]
    return f"{install_command(system.family, names)}; if they are installed, install them again"
