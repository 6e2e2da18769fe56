"""Why the playbooks leave an ESXi or illumos host alone."""

from collections.abc import Sequence

from ....module_utils.base.finding import WHOLE_HOST, Finding
from ....module_utils.devices.platforms import ESXI, ILLUMOS
from ....module_utils.devices.ports import Port

# By what uname -s prints, for a host on which no module runs.
PLATFORMS = {"VMkernel": ESXI, "SunOS": ILLUMOS}


def refusal(platform: str, ports: Sequence[Port] = ()) -> Finding:
    guids = ", ".join(f'"{port.guid}"' for port in ports if port.guid) or "its port GUIDs"
    return Finding(
        "os-unsupported",
        WHOLE_HOST,
        f"the host runs {platform}, on which Linkup's playbooks change and prove nothing",
        "Linux",
        f"leave it out with --limit, and check it with linkup doctor -i. For partitions, rdma_port_guids: [{guids}]",
    )
