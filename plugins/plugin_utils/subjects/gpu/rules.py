"""Checks each GPU host against its rails."""

from collections.abc import Iterator

from ....module_utils.base.finding import WARNING, WHOLE_HOST, Finding, Refusal
from ....module_utils.devices.selection import PortRequest, request_for
from ....module_utils.subjects.gpu import acs, environment
from ....module_utils.subjects.gpu.api import GpuArgs
from ....module_utils.subjects.gpu.facts import GPU_FACTS, Facts
from ....module_utils.subjects.gpu.files import LIBRARIES, effective, fitted, without_block
from ...core.cluster import Cluster, Host
from ...core.reapply import not_persistent
from ...core.text import name_some
from .desired import SUBJECT, desired_of, difference_on, entry_for
from .gpudirect import check_possible_rails, check_rails
from .partitions import Partitions


def gpu_hosts(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    partitions = Partitions(cluster.inventory)
    for name, host in cluster.hosts.items():
        try:
            args = desired_of(host, partitions)
        except Refusal as refusal:
            yield name, refusal.finding
            continue
        findings = _with_rails(host, args) if args and args.ports else _without_rails(host)
        yield from ((name, finding) for finding in (*findings, *_not_isolated(host)))


def _not_isolated(host: Host) -> Iterator[Finding]:
    if bridges := acs.to_restore(GPU_FACTS.of(host.survey), ()):
        seen = f"Linkup has cleared ACS on {name_some(bridges)}, and virtual functions or guests now rely on it"
        wanted, fix = "guests that are kept from the other devices", "run linkup.rdma.provision, or reboot"
        yield Finding("acs-needed", WHOLE_HOST, seen, wanted, fix, WARNING)


def _without_rails(host: Host) -> Iterator[Finding]:
    if GPU_FACTS.of(host.survey).gpus:
        asked = ((port, request_for(port, host.settings.port_requests) or PortRequest()) for port in host.survey.ports)
        possible = [port for port, request in asked if request.wants_rdma and request.gpu is None and not port.virtual]
        yield from check_possible_rails(host.survey, possible)


def _with_rails(host: Host, args: GpuArgs) -> Iterator[Finding]:
    facts = GPU_FACTS.of(host.survey)
    difference = difference_on(host, args)
    if not difference.rails:
        return
    # Whoever cannot read ACS, as an ordinary user, cannot tell whether it is clear.
    if difference.refusal and difference.refusal.code == "acs-needed":
        yield difference.refusal
    yield from check_rails(host.survey, difference.rails)
    wrong = list(_wrong_settings(facts, difference.variables))
    yield from wrong
    yield from environment.problems(facts, difference.rails, args.job)
    if facts.files and not (wrong or difference.refusal) and (entry := entry_for(args)):
        yield from filter(None, [not_persistent(host, SUBJECT, entry)])


def _wrong_settings(facts: Facts, variables: dict[str, str]) -> Iterator[Finding]:
    """By the values that take effect, since a redacted capture has lost the comments around Linkup's block."""
    for library in (library for library in LIBRARIES if library.path in facts.files):
        text = facts.files[library.path]
        values, sites = effective(library, text), effective(library, without_block(text))
        for name, wanted in fitted(library, variables).items():
            if values.get(name) != wanted:
                seen = f"{name}={values[name]}" if name in values else f"{name} is not set"
                fix = "run linkup.rdma.provision"
            elif sites.get(name, wanted) != wanted:
                seen, fix = f"Linkup's block overrules the line {name}={sites[name]}", "remove that line"
            else:
                continue
            yield Finding("gpu-settings-wrong", library.path, seen, f"{name}={wanted}", fix, WARNING)
            break
