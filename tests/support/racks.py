"""Builds inventories and racks in memory, through the real validation."""

from pathlib import Path

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.cluster import Cluster, Host
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import Inventory, InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.diagnose import diagnose
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import with_loaded_files
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.validation import Validator


def make_inventory(hosts, variables=None, host_variables=None, groups=None, folder=Path()):
    """Validates each variable, but leaves the subjects' `checks` to the test."""
    validator = Validator()
    settings = {
        name: validator.settings(
            name, {**(variables or {}), **(host_variables or {}).get(name, {})}, lambda value: value, folder
        )
        for name in hosts
    }
    if validator.invalid:
        raise InventoryError(validator.invalid)
    return with_loaded_files(Inventory(settings, {"all": list(hosts), **(groups or {})}, folder))


def make_rack(builders, variables=None, goal="provision", results=None, check_mode=False, **inventory_options):
    """`builders` maps each host to its HostBuilder, or to None if it is in the inventory but not in the run."""
    inventory = make_inventory(builders, variables, **inventory_options)
    surveys = {name: builder.survey() for name, builder in builders.items() if builder}
    hosts = {
        name: Host(name, inventory.hosts[name], survey, survey, (results or {}).get(name, []))
        for name, survey in surveys.items()
    }
    return Cluster(inventory, hosts, goal=goal, check_mode=check_mode)


def rack_findings(builders, variables=None, **inventory_options):
    """The root causes on each host, from the surveys alone."""
    return diagnose(make_rack(builders, variables, goal="validate", **inventory_options), Plan())


def findings_of(builder, **variables):
    return rack_findings({"node01": builder}, variables)["node01"]


def codes_of(builder, **variables):
    return [finding.code for finding in findings_of(builder, **variables)]
