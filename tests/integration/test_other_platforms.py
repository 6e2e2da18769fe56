"""provision on a rack with hosts that it may not set up. They are Linux sandboxes, dressed as other systems."""

from lab.rack import HostSpec
from support.fresh_rack import report_of


def test_esxi_and_illumos_are_refused_and_still_get_their_keys(make_rack):
    rack = make_rack([HostSpec("manager", packages=["opensm"]), *map(HostSpec, ("esxi", "illumos", "linux"))])
    others = [rack["esxi"], rack["illumos"]]
    rack["esxi"].write("/etc/vmware/esx.conf", "")
    rack["illumos"].run(
        "rm /usr/bin/uname; printf '#!/bin/sh\\necho SunOS\\n' > /usr/bin/uname; chmod +x /usr/bin/uname"
    )
    own = {host.name: {"rdma_port_guids": f"{host.cards[0].ports[0].guid:#018x}"} for host in others}
    for name in ("illumos", "linux"):
        own.setdefault(name, {})["ansible_python_interpreter"] = "/no/python"
    rack.write_inventory(
        group_vars={
            "rdma_default_partition": "full",
            "rdma_partitions": {"name": "storage", "pkey": "0x0010", "full": "illumos", "limited": "esxi"},
            "rdma_report_json": str(rack.inventory.with_name("report.json")),
        },
        host_vars=own,
        groups={"subnet_managers": ["manager"]},
    )
    before = [host.changes() for host in others]

    run = rack.playbook("linkup.rdma.provision")

    report = report_of(rack)
    assert run.returncode == 2, run.stdout
    assert [port["proven"] for port in report["manager"]["ports"]] == [True], run.stdout
    for name, platform in (("esxi", "ESXi"), ("illumos", "illumos")):
        [finding] = report[name]["findings"]
        assert finding["code"] == "os-unsupported"
        assert finding["seen"].startswith(f"the host runs {platform},")
    assert [finding["code"] for finding in report["linux"]["findings"]] == ["step-failed"]
    assert [host.changes() for host in others] == before
    assert [set(host.status().pkeys) - {0} for host in others] == [{0xFFFF, 0x0010}, {0xFFFF, 0x8010}]
