"""Works out the one transaction that takes a host from its stack to another, and refuses one that would do harm."""

import re
from typing import Collection, Dict, Mapping, NamedTuple, Optional

from ...base.finding import WHOLE_HOST, Finding, Refusal
from .sources import Source
from .tools.base import UPDATER, PackageTool, Request, Transaction, Unresolvable, Versions

# The parts of any RDMA stack. Only these, and NVIDIA's own, may be removed to make room.
_RDMA_PACKAGE = re.compile(
    r"lib(ibverbs|rdmacm|ibumad|ibmad|ibnetdisc|mlx[45]|efa|mana|hns|opensm|osm)|rdma(-core|-ndd|cm-utils)|"
    r"ibverbs-|ibacm|ibutils|infiniband-diags|opensm|mstflint|perftest|srp_daemon|srptools|iwpmd|python3-pyverbs"
)
_LIBRARY = re.compile(r"lib.*|.*-libs|ibverbs-providers")
# These only name other packages.
_PROFILE = re.compile(r"doca-(all|networking|ofed|roce|runtime|(host-)?basic)(-userspace)?|mlnx-ofed-(all|basic|hpc).*")


class Target(NamedTuple):
    """The stack to reach. `required` must be installed afterwards, and `welcome` should be if the source has them."""

    source: Source
    required: Collection[str]
    welcome: Collection[str] = ()


class Resolved(NamedTuple):
    request: Request
    transaction: Transaction


def resolve(target: Target, distribution: PackageTool, installed: Versions, vendors: Collection[str]) -> Resolved:
    """`vendors` names those of the installed packages that came from NVIDIA."""
    offered = target.source.offered
    leaving = {name for name in vendors if name not in offered}
    others = {*leaving, *target.required, *target.welcome} - set(offered)
    # Debian 13 and Ubuntu 24.04 added this ending to the names of some libraries.
    own = distribution.offered([*others, *(f"{name}t64" for name in others)])

    def request(kept: Collection[str]) -> Request:
        install: Dict[str, Optional[str]] = {}
        staying = (name for name in installed if name in offered and (name in vendors or _RDMA_PACKAGE.match(name)))
        for name in sorted({*target.required, *target.welcome, *kept, *staying} - {UPDATER}):
            own_name = name if name in own else f"{name}t64"
            if name in offered:
                install[name] = offered[name]
            elif own_name in own:
                install[own_name] = own[own_name]
            elif name in target.required:
                install[name] = None
        remove = {*leaving, *({UPDATER} & set(installed))} - set(install)
        return Request(install, sorted(remove))

    try:
        # The distribution's builds of NVIDIA's extras would start services that nobody asked for.
        return _checked(target, request(list(filter(_LIBRARY.fullmatch, leaving))), installed, vendors)
    except Refusal:
        # A program of the site may need one of those extras.
        return _checked(target, request(leaving), installed, vendors)


def resolve_additions(source: Source, names: Mapping[str, Optional[str]]) -> Request:
    """For packages that are installed while the old stack runs, and so must bring no part of a stack with them."""
    request = Request(names)
    transaction = _simulate(source.tool, request)
    if UPDATER in transaction.installs:
        seen = f"installing {', '.join(names)} would also set up {UPDATER}, which then burns the cards"
        raise _conflict(seen, f"remove {UPDATER}")
    touched = [*transaction.removes, *(name for name in transaction.installs if name in source.offered)]
    if touched:
        raise _conflict(f"installing {', '.join(names)} would also change {', '.join(touched)}", "install them by hand")
    return request


def _checked(target: Target, request: Request, installed: Versions, vendors: Collection[str]) -> Resolved:
    tool = target.source.tool
    # With an installed updater left in place, a profile that needs it shows by upgrading it.
    probe = request._replace(remove=[name for name in request.remove if name != UPDATER])
    transaction = _simulate(tool, probe)
    if UPDATER in transaction.installs:
        request = _without_profiles(request, transaction, target.source.offered, installed)
    if request != probe:
        transaction = _simulate(tool, request)
    if UPDATER in transaction.installs:
        seen = f"the packages cannot be installed without {UPDATER}, which burns the cards as it is installed"
        fix = "choose another DOCA version, or remove that dependency in your mirror"
        raise Refusal(Finding("firmware-updater-required", WHOLE_HOST, seen, "firmware only through canaries", fix))
    expected = {*vendors, *request.remove}
    lost = [name for name in transaction.removes if name not in expected and not _RDMA_PACKAGE.match(name)]
    if lost:
        fix = "install builds of those packages that fit both stacks, or remove them yourself"
        raise _conflict(f"the change would also remove {', '.join(lost)}", fix)
    after = {**installed, **transaction.installs}
    unmet = unmet_parts(request, {name: after[name] for name in set(after) - set(transaction.removes)})
    if unmet:
        raise _conflict(
            f"the package manager would leave out {unmet}", "remove the lock, hold or exclude that stops it"
        )
    return Resolved(request, transaction)


def unmet_parts(request: Request, installed: Versions) -> str:
    """What is not as the request asks, for a finding. Empty if all is."""
    wrong = [
        f"{name} {version}" for name, version in request.install.items() if version not in (None, installed.get(name))
    ]
    return ", ".join([*wrong, *(f"the removal of {name}" for name in request.remove if name in installed)])


def _without_profiles(request: Request, transaction: Transaction, offered: Versions, installed: Versions) -> Request:
    """Names the members of the profiles, in place of the profiles that depend on the updater."""
    members = {name: version for name, version in transaction.installs.items() if name in offered}
    install = {**request.install, **members}
    dropped = {name for name in install if name == UPDATER or _PROFILE.fullmatch(name)}
    kept = {name: version for name, version in install.items() if name not in dropped}
    return Request(kept, sorted({*request.remove, *(dropped & set(installed))}))


def _simulate(tool: PackageTool, request: Request) -> Transaction:
    try:
        return tool.simulate(request)
    except Unresolvable as error:
        fix = "give the host a repository with the missing packages, or remove the packages that are in the way"
        raise _conflict(f"the package manager finds no way: {error}", fix) from None


def _conflict(seen: str, fix: str) -> Refusal:
    return Refusal(Finding("driver-packages-conflict", WHOLE_HOST, seen, "a change of the RDMA stack alone", fix))
