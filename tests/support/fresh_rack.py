"""The rack that whole-run tests provision: bare hosts on old firmware, one port in Ethernet mode, and no manager."""

import json

from lab.images import write_image
from lab.rack import CardSpec, HostSpec

PSID = "MT_0000000223"
OLD, NEW = "20.31.1014", "20.39.1002"


def fresh_hosts():
    return [
        HostSpec("node01", [CardSpec(version=OLD, psid=PSID)], installed=False),
        HostSpec("node02", [CardSpec(version=OLD, psid=PSID, mode="eth")], installed=False, os="rocky"),
    ]


def write_site(rack, *, variables=None, **options):
    """Writes the inventory and its firmware folder."""
    images = rack.inventory.parent / "firmware"
    images.mkdir(exist_ok=True)
    write_image(images, NEW, PSID)
    rack.write_inventory(
        group_vars={
            "rdma_ports": {"mode": "ib"},
            "rdma_firmware_images": "firmware/",
            "rdma_activation": "reset",
            "rdma_default_partition": "full",
            "rdma_partitions": [
                {"name": "storage", "pkey": "0x0010", "full": "node01", "limited": "node02"},
                {"name": "jobs", "pkey": "0x0020", "full": "node02"},
            ],
            "rdma_report_json": str(rack.inventory.with_name("report.json")),
            **(variables or {}),
        },
        host_vars={f"node0{number}": {"rdma_ipoib": {"address": f"10.10.0.{number}/24"}} for number in (1, 2)},
        groups={"subnet_managers": ["node01"]},
        **options,
    )


def report_of(rack):
    return json.loads(rack.inventory.with_name("report.json").read_text())["hosts"]


def codes_by_host(rack):
    return {name: [finding["code"] for finding in host["findings"]] for name, host in report_of(rack).items()}


def assert_provisioned(rack, run):
    """Judged by the emulated cards and the fabric, as well as by Linkup's own report."""
    assert run.returncode == 0, run.stdout
    keys = {"node01": {0xFFFF, 0x8010}, "node02": {0xFFFF, 0x0010, 0x8020}}
    for name, host in report_of(rack).items():
        assert [(port["state"], port["proven"]) for port in host["ports"]] == [("ACTIVE", True)]
        assert (host["verdict"], host["findings"]) == ("ok", [])
        assert (rack[name].cards[0].running, rack[name].cards[0].count("burn")) == (NEW, 1)
        assert set(rack[name].status().pkeys) - {0} == keys[name]
