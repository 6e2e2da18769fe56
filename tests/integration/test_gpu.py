"""GPU hosts in sandboxes: the three collectors, the module, and provision with a partition."""

import json
import sys

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.plain import plain
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu.facts import GPU_FACTS
from ansible_collections.linkup.rdma.plugins.module_utils.survey import TABLE, read_survey
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.script import capture_script
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.transcript import read_transcript
from lab.rack import CardSpec, HostSpec
from support.command import CHECKOUT
from support.gpu_hosts import ACS_ON, H100, PCI, GpuHost, gpu_host

NCCL = "/etc/nccl.conf"
LINKUP = (
    f"PYTHONPATH={CHECKOUT}/collections {sys.executable} -m ansible_collections.linkup.rdma.plugins.plugin_utils.cli"
)


@pytest.mark.quick
def test_python_and_sh_read_the_same_tree(make_rack):
    rack, built = make_rack([HostSpec("node01", [])]), gpu_host().pair(3, acs=ACS_ON)
    host = rack["node01"]
    built.set("0000:33:00.0", iommu_group__type="DMA").entry("/sys/bus/pci/drivers/vfio-pci/0000:23:00.0")
    built.write_sysfs(host.sys)
    (host.sys / PCI[5:] / "0000:14:00.0/virtfn0").symlink_to("../0000:14:00.1")
    (host.sys / PCI[5:] / "0000:14:00.0/../0000:14:00.1").mkdir()
    (host.sys / PCI[5:] / "0000:12:00.0/config").write_bytes(bytes(64))

    by_python = rack.module(host, "facts", {"topics": []})["ansible_facts"]["rdma"]["facts"]["gpu"]
    for shell in (["sh"], ["busybox", "sh"]):
        printed = host.run(shell, stdin=capture_script(TABLE, [], "MARK")).stdout
        assert plain(GPU_FACTS.of(read_survey(read_transcript(printed, "MARK", TABLE)))) == by_python
    functions = by_python["functions"]
    assert [functions[f"0000:{bus}2:00.0"]["acs"] for bus in "123"] == [None, 0, ACS_ON]
    assert (by_python["with_vfs"], by_python["passed_through"]) == (["0000:14:00.0"], ["0000:23:00.0"])
    assert functions["0000:33:00.0"]["translated"]


@pytest.mark.quick
def test_the_module_keeps_the_sites_file_and_honours_check_mode(make_rack):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-7")])])
    host, options = rack["node01"], {"ports": [{"gpu": True}]}
    host.write(NCCL, "NCCL_DEBUG=WARN\n", 0o664)
    checked = rack.module(host, "gpu", options, check=True, diff=True)
    assert (checked["changed"], len(checked["diff"]), host.read(NCCL)) == (True, 2, "NCCL_DEBUG=WARN\n")
    assert rack.module(host, "gpu", options)["variables"] == {"NCCL_IB_HCA": "=mlx5_0:1", "UCX_NET_DEVICES": "mlx5_0:1"}
    assert host.run(f"stat -c %a {NCCL}; tail -n 1 {NCCL}").stdout == "664\nNCCL_DEBUG=WARN\n"
    assert not rack.module(host, "gpu", options)["changed"]
    assert "ToS" in rack.module(host, "gpu", {**options, "traffic_class": 256})["msg"]

    assert rack.module(host, "retire")["changed"]
    assert (host.read(NCCL), host.exists("/etc/ucx/ucx.conf")) == ("NCCL_DEBUG=WARN\n", False)

    host.run(f"rm {NCCL}; echo NCCL_DEBUG=WARN > /root/shared; ln -s /root/shared {NCCL}")
    assert "is a link" in rack.module(host, "gpu", options)["msg"]


def test_provision_lists_the_rails_with_their_partition(make_rack, tmp_path):
    rack = make_rack([HostSpec("node01", [CardSpec("ConnectX-6"), CardSpec("ConnectX-7"), CardSpec("ConnectX-7")])])
    host, report = rack["node01"], tmp_path / "report.json"
    GpuHost().bridge("0000:00:1f.0").function("0000:f0:00.0", H100, "0x030200", ["0000:00:1f.0"]).write_sysfs(host.sys)
    assert host.run(f"{LINKUP} env", check=False).returncode == 2
    variables = {
        "rdma_ports": [
            {"name": "rails", "match": {"model": "ConnectX-7"}, "gpu": True},
            {"match": {"model": "ConnectX-6"}},
        ],
        "rdma_sm_inbox_on_ndr": "allow",
        "rdma_default_partition": "full",
        "rdma_partitions": [{"name": "jobs", "pkey": "0x0010", "full": "all", "ports": "rails"}],
        "rdma_report_json": str(report),
    }
    rack.write_inventory(variables, groups={"subnet_managers": ["node01"]})
    run = rack.playbook("linkup.rdma.provision")
    assert run.returncode == 0, run.stdout

    judged = json.loads(report.read_text())["hosts"]["node01"]
    assert {(*port["nearest_gpus"], port["gpu_path"]) for port in judged["ports"]} == {("0000:f0:00.0", "PHB")}
    assert not {"gpu-settings-wrong", "settings-not-persistent"} & {each["code"] for each in judged["findings"]}
    assert host.run(f"{LINKUP} env", user="tester").stdout.split() == [
        "NCCL_IB_HCA==mlx5_1:1,mlx5_2:1",
        "NCCL_IB_PKEY=1",
        "UCX_IB_PKEY=0x0010",
        "UCX_NET_DEVICES=mlx5_1:1,mlx5_2:1",
    ]
    written = host.read(NCCL)
    host.run(f"rm {NCCL}; linkup-reapply")
    assert host.read(NCCL) == written and "\nNCCL_IB_PKEY=1\n" in written

    again = rack.playbook("linkup.rdma.provision")
    assert (again.returncode, "changed=0" in again.stdout) == (0, True), again.stdout
