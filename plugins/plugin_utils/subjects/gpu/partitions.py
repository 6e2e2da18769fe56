"""Chooses the partition that jobs use on a host's rails."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ....module_utils.base.finding import WHOLE_HOST, Finding, Refusal
from ....module_utils.devices.ports import Port
from ....module_utils.subjects.gpu.facts import GPU_FACTS
from ...core.cluster import Host
from ...core.inventory import InvalidVariable, Inventory
from ..opensm.api import MemberPort, ResolvedPartition, partitions_stated, resolve_partitions
from .variables import GpuSettings

_DEFAULT = "0x7fff"


class Partitions:
    """The inventory's partitions, looked up once for all hosts."""

    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory

    @cached_property
    def _stated(self) -> dict[str, ResolvedPartition]:
        found = resolve_partitions(self._inventory) if partitions_stated(self._inventory) else []
        return {f"{each.partition.pkey:#06x}": each for each in found}

    def pkey_named(self, name: str) -> str | None:
        named = (pkey for pkey, each in self._stated.items() if each.partition.name.lower() == name)
        return name if name.startswith("0x") else next(named, None)

    def pkey_for(self, host: Host, rails: Sequence[Port], last: str | None) -> str | None:
        """A partition that is declared for the rails by name, or else the only one in which they can talk.

        None leaves the libraries at their default. `last` stays while the ports cannot tell.
        """
        if chosen := GpuSettings.of(host.settings).gpu_partition:
            return self.pkey_named(chosen)
        rails = [port for port in rails if port.is_infiniband]
        if self._stated:
            full = [pkey for pkey, each in self._stated.items() if any(_is_full(each, host, port) for port in rails)]
            declared = [pkey for pkey in full if self._stated[pkey].partition.ports]
        elif active := [port for port in rails if port.is_active]:
            indexes = GPU_FACTS.of(host.survey).pkey_indexes
            full, declared = sorted({pkey for port in active for pkey in indexes.get(port.name, ())}), []
        else:
            return last
        candidates = declared or ([] if _DEFAULT in full else full)
        if len(candidates) > 1:
            seen = f"the rails are full members of the partitions {', '.join(candidates)}"
            fix = "name the one for jobs in rdma_gpu_partition"
            raise Refusal(Finding("gpu-partition-unusable", WHOLE_HOST, seen, "one partition for NCCL and UCX", fix))
        return next(iter(candidates), None)


def _is_full(partition: ResolvedPartition, host: Host, port: Port) -> bool:
    member = MemberPort(port.guid or "", port.name, host.name_of(port))
    return partition.port_membership(host.name, member) in ("full", "both")


def partition_is_known(inventory: Inventory) -> Iterator[InvalidVariable]:
    partitions = Partitions(inventory)
    for name, settings in inventory.hosts.items():
        if (chosen := GpuSettings.of(settings).gpu_partition) and not partitions.pkey_named(chosen):
            problem = f"no partition is named {chosen}; write a name from rdma_partitions, or a P_Key"
            yield InvalidVariable(name, "rdma_gpu_partition", problem)
