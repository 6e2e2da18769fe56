"""Finds a partitions.conf that is not what Linkup deployed. opensm reads it again at any heavy sweep."""

import re
from collections.abc import Iterator

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.subjects.opensm import layouts, rules_file
from ....module_utils.subjects.opensm.facts import OPENSM_FACTS
from ....module_utils.subjects.opensm.wanted import is_ours
from ...core.cluster import Cluster, Host
from .deployment import Deployment
from .masters import as_sm_host
from .members import partitions_stated, sm_hosts
from .running import OPEN, meaning_of


def edited_partitions(cluster: Cluster) -> Iterator[tuple[str, Finding]]:
    hosts = [
        host for host in cluster.hosts.values() if host.survey.system.family and as_sm_host(host).runs_now_or_at_boot
    ]
    names = set(sm_hosts(cluster.inventory)) if hosts and partitions_stated(cluster.inventory) else set()
    deployment = Deployment.of(cluster) if names else None
    # Provision either writes the inventory's file or says why it does not.
    wanted = deployment.text if deployment and not deployment.never_known and cluster.goal != "provision" else None
    for host in hosts:
        if seen := _difference(host, wanted if host.name in names else None):
            fix = "put any change that was meant in rdma_partitions, then provision, which writes the file again"
            yield host.name, Finding("partitions-edited", WHOLE_HOST, seen, "the file that Linkup writes", fix)


def _difference(host: Host, wanted: str | None) -> str | None:
    facts, path = OPENSM_FACTS.of(host.survey), as_sm_host(host).layout.partitions
    present, deployed = facts.files.get(path), facts.files.get(layouts.DEPLOYED_PARTITIONS)
    is_read = all(process.partitions in (None, path) for process in facts.processes or ())
    if not is_read or (present is None and path not in facts.no_partitions):
        return None
    if wanted and _same(present, wanted):
        return None
    if deployed and not _same(present, deployed):
        # Where Linkup has no partitions to keep, a site may write a file of its own.
        if wanted or is_ours(present or "") or meaning_of(deployed).members != OPEN:
            what = "was removed" if present is None else "was edited"
            return f"{path} {what} after Linkup wrote it{_changes(deployed, present)}"
    # Earlier releases kept no copy.
    elif not deployed and present and is_ours(present):
        if wanted:
            return f"{path} differs from the inventory{_changes(wanted, present)}"
        if _rules(present) is None:
            return f"{path} was edited after Linkup wrote it"
    # A site's own file, which the inventory was imported from, has the inventory's members.
    elif not deployed and wanted and _has_our_options(host) and meaning_of(present or "") != meaning_of(wanted):
        what = "was removed" if present is None else "differs from the inventory"
        return f"{path} {what}{_changes(wanted, present)}"
    return None


def _has_our_options(host: Host) -> bool:
    return any(
        layouts.is_option_file(path) and is_ours(text) for path, text in OPENSM_FACTS.of(host.survey).files.items()
    )


def _rules(text: str | None) -> list[rules_file.Rule] | None:
    """None if Linkup would not write it so. Comments do not count, and a redacted capture has none."""
    return rules_file.parse_if_ours(text and re.sub("[ \t]*#.*", "", text))


def _same(text: str | None, ours: str) -> bool:
    """A comment can be too long for opensm, so the meaning counts too."""
    return text == ours or (_rules(text) == _rules(ours) and not meaning_of(text or "").syntax_error)


def _changes(ours: str, present: str | None) -> str:
    if syntax_error := meaning_of(present or "").syntax_error:
        return f", and opensm may drop all of it at its next sweep, which opens the fabric: {syntax_error}"
    after = _rules(present)
    changes = rules_file.describe(_rules(ours), after) if after and present else []
    return f": {'; '.join(changes[:3])}" if changes else ""
