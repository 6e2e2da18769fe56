"""256 bare sandboxes on one fabric, 13 of them dead or faulty, provisioned in one run. `ratio` is the share of hosts
whose findings and P_Keys are as they should be."""

import json
import time

from lab.rack import HostSpec, Rack
from support.fresh_rack import report_of

HOSTS = 256
FAULTS = {
    "host-unreachable": lambda rack, name: rack[name].power_off(),
    "link-polling": lambda rack, name: rack.pull_cable(name),
    "rdma-driver-not-loaded": lambda rack, name: rack[name].write("/etc/modprobe.d/site.conf", "blacklist mlx5_ib\n"),
}
NAMES = [f"node{number:03}" for number in range(1, HOSTS + 1)]
TENANTS = {"even": NAMES[1::2], "odd": NAMES[::2]}
KEYS = {"even": 0x10, "odd": 0x20}


def main():
    broken = {name: list(FAULTS)[number % len(FAULTS)] for number, name in enumerate(NAMES[9::19])}
    with Rack([HostSpec(name, installed=False) for name in NAMES], keep_bytecode=True) as rack:
        rack.write_inventory(
            {
                "rdma_ports": {"mode": "ib"},
                "rdma_default_partition": "limited",
                "rdma_partitions": [
                    {"name": tenant, "pkey": f"{key:#06x}", "full": tenant, "trusted": True}
                    for tenant, key in KEYS.items()
                ],
                "rdma_report_json": str(rack.inventory.with_name("report.json")),
            },
            # A member that has never been seen needs its GUID written down.
            {name: {"rdma_port_guids": f"{rack[name].cards[0].ports[0].guid:#018x}"} for name in broken},
            {"subnet_managers": NAMES[:2], **TENANTS},
        )
        for name, code in broken.items():
            FAULTS[code](rack, name)
        started = time.perf_counter()
        # All hosts share this machine's cores, so a login may take longer than Ansible's 10 seconds.
        run = rack.playbook("linkup.rdma.provision", "--timeout", "120", timeout=3600)
        seconds = time.perf_counter() - started
        print(run.stdout.rpartition("TASK [Report]")[2].partition("TASK [")[0])

        def as_expected(name, host):
            codes = [finding["code"] for finding in host["findings"]]
            if name in broken:
                return codes == [broken[name]]
            keys = {key for key in rack[name].status().pkeys if key & 0x7FFF not in (0, 0x7FFF)}
            wanted = {0x8000 | key for tenant, key in KEYS.items() if name in TENANTS[tenant]}
            return not codes and host["ports"][0]["proven"] and keys == wanted

        right = sum(bool(as_expected(name, host)) for name, host in report_of(rack).items())
    print(json.dumps({"hosts": HOSTS, "broken": len(broken), "seconds": round(seconds), "ratio": right / HOSTS}))


if __name__ == "__main__":
    main()
