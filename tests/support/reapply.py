"""Adds stored settings to a HostBuilder's evidence."""

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply import facts
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply.compare import compare
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.packing import source_digest


def stored(host, entry):
    """The host as the module reapply leaves it."""
    for change in compare(entry.subject, entry, source_digest(), facts.REAPPLY_FACTS.of(host.survey())).files:
        host.text(change.path, change.after)
    host.links.update({path: path for path in facts.ENABLING_LINKS})
    return host.text(facts.PROGRAM, f"{facts.SOURCE_MARK}{source_digest()}\n")
