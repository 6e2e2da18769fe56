"""Works out the settings of NCCL and UCX from the rails as they are named now."""

from collections import Counter
from typing import Dict, Iterator, List, Optional, Sequence

from ...base.finding import WARNING, WHOLE_HOST, Finding
from ...devices.ports import Port
from .api import Job
from .facts import NCCL_FILE, Facts
from .files import NCCL, UCX, effective, fitted

# An empty list would mean every port, those for storage too. No device has this name.
NO_RAIL = "no-rail-is-present"
_MOST_NCCL_DEVICES = 32


def variables(facts: Facts, rails: Sequence[Port], job: Job) -> Dict[str, str]:
    devices = ",".join(f"{port.device}:{port.port}" for port in rails) or NO_RAIL
    # Without its own "=", NCCL takes each name for a prefix: mlx5_1 for mlx5_10 too.
    found = {"NCCL_IB_HCA": f"={devices}", "UCX_NET_DEVICES": devices}
    if job.pkey and not any(port.link_layer == "Ethernet" for port in rails):
        index = pkey_index(facts, rails, job.pkey)
        # While no rail has the key, the last index is the best guess: an SM fills a table in the same order again.
        last = effective(NCCL, facts.files.get(NCCL_FILE)).get("NCCL_IB_PKEY")
        if index is not None or last:
            found["NCCL_IB_PKEY"] = str(last if index is None else index)
        found["UCX_IB_PKEY"] = job.pkey
    if job.traffic_class is not None and not any(port.is_infiniband for port in rails):
        found["NCCL_IB_TC"] = found["UCX_IB_TRAFFIC_CLASS"] = str(job.traffic_class)
    return dict(sorted(found.items()))


def pkey_index(facts: Facts, rails: Sequence[Port], pkey: str) -> Optional[int]:
    """NCCL takes one index for all rails, so this is the commonest."""
    indexes = Counter(_index_on(facts, port, pkey) for port in rails)
    return next((index for index, _ in indexes.most_common() if index is not None), None)


def problems(facts: Facts, rails: Sequence[Port], job: Job) -> Iterator[Finding]:
    """What no setting can make up for."""
    infiniband = [port for port in rails if port.is_infiniband]
    ethernet = [port for port in rails if port.link_layer == "Ethernet"]
    if infiniband and ethernet:
        seen = f"{infiniband[0].name} is InfiniBand and {ethernet[0].name} is Ethernet, and NCCL cannot connect the two"
        yield Finding("gpu-rails-unusable", WHOLE_HOST, seen, "rails of one kind", "set gpu: false on one kind")
    elif len(rails) > _MOST_NCCL_DEVICES:
        seen, wanted = f"{len(rails)} ports have gpu: true", f"at most {_MOST_NCCL_DEVICES}, since NCCL takes no more"
        yield Finding("gpu-rails-unusable", WHOLE_HOST, seen, wanted, "set gpu: true only on the GPUs' own ports")
    else:
        whole = variables(facts, rails, job)
        if fitted(UCX, whole)["UCX_NET_DEVICES"] != whole["UCX_NET_DEVICES"]:
            seen, wanted = f"a line of {UCX.path} is too short for all {len(rails)} rails", "UCX uses every rail"
            fix = "start UCX programs with the variables that linkup env prints"
            yield Finding("gpu-settings-wrong", UCX.path, seen, wanted, fix, WARNING)
    if job.pkey:
        yield from _wrong_pkeys(facts, infiniband, job.pkey)


def _wrong_pkeys(facts: Facts, rails: List[Port], pkey: str) -> Iterator[Finding]:
    common = pkey_index(facts, rails, pkey)
    for port in rails:
        index = _index_on(facts, port, pkey)
        if not port.is_active or port.pkeys is None:
            continue
        if index is None:
            seen, wanted = f"the port is not a full member of partition {pkey}", "full membership, which jobs need"
            fix = "make it a full member, or name another partition in rdma_gpu_partition"
            yield Finding("gpu-partition-unusable", port.name, seen, wanted, fix)
        elif index != common:
            seen = f"P_Key {pkey} is at index {index} on this port, and at index {common} on other rails"
            fix = "set index0: true on the partition, or give all rails the same partitions"
            yield Finding("gpu-partition-unusable", port.name, seen, "one index, since NCCL takes only one", fix)


def _index_on(facts: Facts, port: Port, pkey: str) -> Optional[int]:
    return facts.pkey_indexes.get(port.name, {}).get(pkey)
