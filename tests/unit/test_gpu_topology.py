"""Which GPUs are nearest to each port, and what is in the way."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.evidence.config_space import acs_text
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu.facts import GPU_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.examine import cluster_of, examine
from ansible_collections.linkup.rdma.plugins.plugin_utils.doctor.redaction import Redactor
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import from_capture
from support import gpu_captures
from support.gpu_hosts import ACS_ON, H100, PCI, ROOT_PORT, X86, GpuHost, config_space, gpu_host
from support.hosts import KERNEL, healthy
from support.racks import findings_of
from support.trees import capture_of, report_on, survey_of

RAILS = [{"match": {"model": "ConnectX-7"}, "gpu": True}]
GPU, CARD, TO_GPU, TO_CARD = "0000:13:00.0", "0000:14:00.0", "0000:12:00.0", "0000:12:01.0"


def about_gpus(findings):
    return [each for each in findings if each.code.startswith(("gpu", "acs")) and each.code != "gpu-settings-wrong"]


def found(host, **variables):
    return about_gpus(findings_of(host.stack(), **{"rdma_ports": RAILS, **variables}))


def summary(findings):
    return [(each.severity, each.code, each.subject) for each in findings]


def doctor(host, tmp_path):
    host.write_sysfs(tmp_path / "node01/sys")
    return report_on(tmp_path / "node01")["node01"]


def by_bus(text, path):
    return {card: (gpus.split("+"), path) for card, gpus in (pair.split("=") for pair in text.split())}


FIELD = {
    "h100-lspci-vvv.txt": (
        gpu_captures.from_lspci,
        by_bus("1a=19 3c=3b 4d=4c 5e=5d 9c=9b bc=bb cc=cb dc=db 1b=19 9d=9b", "PIX"),
    ),
    "h100-roce-nccl.xml": (gpu_captures.from_nccl, None),
    "mi300x-rccl.xml": (gpu_captures.from_nccl, None),
    "h100-vm-nccl.xml": (gpu_captures.from_nccl, None),
    "tesla-mlx4-hwloc.xml": (gpu_captures.from_hwloc, by_bus("05=06", "PHB")),
    "ada-tree-and-topo.txt": (gpu_captures.from_lspci_tree, by_bus("21=c1+c2", "PHB")),
}


def field_host(field_data, name):
    return FIELD[name][0]((field_data / "gpu-hosts" / name).read_text())


@pytest.mark.parametrize("name", [name for name, (_, pairs) in FIELD.items() if pairs])
def test_a_real_host_gives_the_pairs_of_its_index(field_data, tmp_path, name):
    report = doctor(field_host(field_data, name), tmp_path)
    pairs = {port.pci[5:7]: ([gpu[5:7] for gpu in port.nearest_gpus], port.gpu_path) for port in report.ports}
    assert pairs == FIELD[name][1]
    assert about_gpus(report.findings) == []


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        (
            "h100-roce-nccl.xml",
            by_bus("0=0f 1=0f 3=2d 4=2d 5=44 6=44 7=5b 8=5b 9=89 10=89 12=a8 13=a8 14=c0 15=c0 16=d8 17=d8", "PIX"),
        ),
        ("mi300x-rccl.xml", by_bus("0=0c 1=15 2=1e 3=69 4=9f 5=af 6=bf 7=df", "PXB")),
    ],
)
def test_nccls_own_dump_gives_its_pairs(field_data, tmp_path, name, pairs):
    ports = doctor(field_host(field_data, name), tmp_path).ports
    assert {port.device[5:]: ([gpu[5:7] for gpu in port.nearest_gpus], port.gpu_path) for port in ports} == pairs


def test_a_cloud_guest_differs_only_by_pci_domain(field_data, tmp_path):
    ports = doctor(field_host(field_data, "h100-vm-nccl.xml"), tmp_path).ports
    pairs = by_bus("0101=0001 0102=0002 0103=0003 0104=0008 0105=0009 0106=000a 0107=000b 0108=000c", "PIX")
    assert {port.pci[:4]: ([gpu[:4] for gpu in port.nearest_gpus], port.gpu_path) for port in ports} == pairs


@pytest.mark.parametrize(("name", "buses"), [("h100-lspci-vvv.txt", 8), ("tesla-mlx4-hwloc.xml", 3)])
def test_nvswitches_and_consoles_are_no_gpus(field_data, name, buses):
    assert len(GPU_FACTS.of(field_host(field_data, name).survey()).gpus) == buses


def test_the_real_h100_host_is_ready_although_acs_redirects_above_its_nvswitches(field_data):
    host = field_host(field_data, "h100-lspci-vvv.txt")
    assert int(host.texts[f"{PCI}/0000:82:00.0/config"], 16) & 0x0C
    assert found(host, rdma_gpu_acs="clear") == []


def test_the_teslas_on_the_other_processor_are_sys(field_data):
    findings = found(field_host(field_data, "tesla-mlx4-hwloc.xml"), rdma_ports=[{"gpu": True}])
    paths = {each.subject[5:7]: each.seen.split()[4] for each in findings if each.code == "gpu-without-rail"}
    assert paths == {"06": "PHB,", "11": "SYS,", "14": "SYS,"}


@pytest.mark.parametrize(
    ("pci_id", "kind", "is_gpu"),
    [
        (H100, "0x030200", True),
        ("10de:26b1", "0x030000", True),
        ("10de:22a3", "0x068000", False),
        ("10de:22ba", "0x040300", False),
        ("1002:74a1", "0x120000", True),
        ("1002:740c", "0x038000", True),
        ("1002:7448", "0x030000", True),
        ("1002:515e", "0x030000", False),
        ("1002:164e", "0x030000", False),
        ("1a03:2000", "0x030000", False),
    ],
)
def test_what_counts_as_a_gpu(pci_id, kind, is_gpu):
    assert GPU_FACTS.of(GpuHost().function(GPU, pci_id, kind).survey()).gpus == [GPU] * is_gpu


@pytest.mark.parametrize(
    ("device", "outer", "inner", "path"),
    [("c030", "0072", "1003", "PIX"), ("c010", "a064", "a064", "PIX"), ("c030", "0072", "0072", "PXB")],
)
def test_the_parts_of_a_broadcom_switch_are_one_switch(tmp_path, device, outer, inner, path):
    host, top = GpuHost(), ["0000:00:01.0", "0000:01:00.0"]
    host.bridge(top[0], pci_id=ROOT_PORT)
    host.bridge(top[1], top[:1], f"1000:{device}", subsystem_vendor="0x1000", subsystem_device=f"0x{outer}")
    chains = [[*top, f"0000:02:0{side}.0", f"0000:{side}3:00.0", f"0000:{side}4:00.0"] for side in (0, 1)]
    for chain in chains:
        host.bridge(chain[3], chain[:3], f"1000:{device}", subsystem_vendor="0x1000", subsystem_device=f"0x{inner}")
    host.function("0000:05:00.0", H100, "0x030200", chains[0]).adapter("0000:15:00.0", "mlx5_0", chains[1])
    [port] = doctor(host, tmp_path).ports
    assert (port.nearest_gpus, port.gpu_path) == (["0000:05:00.0"], path)


def test_a_host_without_gpus_has_no_path():
    [port] = examine(cluster_of([from_capture(capture_of(healthy()))])).hosts["node01"].ports
    assert (port.nearest_gpus, port.gpu_path) == ([], None)


def test_a_redacted_capture_keeps_the_tree_and_acs():
    capture, redactor = capture_of(gpu_host(acs=ACS_ON).stack()), Redactor()
    redactor.study(capture)
    report = examine(cluster_of([from_capture(redactor.redact(capture))])).hosts.popitem()[1]
    assert [port.gpu_path for port in report.ports] == ["PIX", "PIX"]
    assert [each.code for each in report.findings if each.severity != "info"] == ["gpudirect-blocked"] * 2


@pytest.mark.parametrize(
    ("space", "text"),
    [
        (config_space(ACS_ON), "0x001d\n"),
        (config_space(ACS_ON)[:64], ""),
        (config_space(ACS_ON)[:256], "0x0000\n"),
        (bytes(4096), "0x0000\n"),
        (b"\xff" * 4096, "0x0000\n"),
        (bytes(256) + b"\x01\x00\x01\x10" + bytes(3836), "0x0000\n"),
    ],
    ids=["on", "not root", "no extended space", "no capability", "gone from the bus", "a loop"],
)
def test_the_acs_register(space, text):
    assert acs_text(lambda offset, length: space[offset : offset + length]) == text


def test_sound_rails_have_no_finding():
    assert found(gpu_host()) == []


@pytest.mark.parametrize("bits", [0x04, 0x08, 0x20, ACS_ON])
@pytest.mark.parametrize("bridge", [TO_GPU, TO_CARD])
def test_redirection_between_a_rail_and_its_gpu_is_an_error(bridge, bits):
    findings = found(gpu_host().set(bridge, config=hex(bits)))
    assert summary(findings) == [("error", "gpudirect-blocked", "mlx5_1/1")]
    assert bridge in findings[0].seen and GPU in findings[0].seen


def test_source_validation_and_the_root_port_above_the_switch_are_harmless():
    assert found(gpu_host().set(TO_GPU, config="0x0011").set("0000:10:01.0", config=hex(ACS_ON))) == []


def test_doctor_needs_no_inventory_for_acs(tmp_path):
    host = gpu_host().set(TO_CARD, config=hex(ACS_ON))
    assert summary(about_gpus(doctor(host, tmp_path).findings)) == [("warning", "gpudirect-blocked", "mlx5_1/1")]
    assert GPU_FACTS.of(survey_of(tmp_path / "node01")).functions[TO_CARD].acs == ACS_ON


def test_a_port_that_is_no_rail_is_not_checked():
    storage = {"match": {"pci": CARD}, "gpu": False}
    host = gpu_host().set(TO_CARD, config=hex(ACS_ON))
    assert summary(found(host, rdma_ports=[*RAILS, storage])) == [("warning", "gpu-without-rail", GPU)]
    assert found(host, rdma_ports=[storage]) == []


def test_acs_that_virtual_functions_rely_on_is_a_warning_on_a_rail_and_nothing_elsewhere():
    host = gpu_host(1, acs=ACS_ON).entry(f"{PCI}/{CARD}/virtfn0")
    assert summary(found(host)) == [("warning", "gpudirect-blocked", "mlx5_1/1")]
    assert found(host, rdma_ports=[]) == []


@pytest.mark.parametrize(
    ("kind", "processor", "count"), [("DMA-FQ", X86, 1), ("identity", X86, 0), ("DMA", "cpu:type:aarch64", 0)]
)
def test_iommu_translation(kind, processor, count):
    host = gpu_host().set(GPU, iommu_group__type=kind).text("/sys/devices/system/cpu/modalias", processor)
    assert summary(found(host)) == [("warning", "gpudirect-translated", "host")] * count


@pytest.mark.parametrize(
    ("pci", "files", "is_narrow"),
    [
        (GPU, {"current_link_width": 8}, True),
        (GPU, {"current_link_speed": "2.5 GT/s PCIe"}, False),
        (TO_GPU, {"max_link_speed": "16.0 GT/s PCIe"}, True),
        (CARD, {"current_link_width": 8, "max_link_width": 8}, True),
        ("0000:11:00.0", {"current_link_width": 4}, False),
    ],
    ids=["half the lanes", "an idle GPU", "a slow slot", "a narrow card", "the switch's uplink"],
)
def test_a_narrow_link_on_the_way(pci, files, is_narrow):
    assert summary(found(gpu_host().set(pci, **files))) == [("warning", "gpu-link-narrow", "mlx5_1/1")] * is_narrow


def test_a_narrow_link_between_two_switches():
    host, top = GpuHost(), ["0000:00:01.0", "0000:01:00.0"]
    inner = [*top, "0000:02:00.0", "0000:03:00.0", "0000:04:00.0"]
    host.bridge(inner[3], inner[:3], current_link_width=4).function("0000:05:00.0", H100, "0x030200", inner)
    [finding] = found(host.adapter("0000:06:00.0", "mlx5_0", [*top, "0000:02:01.0"]))
    assert (finding.code, inner[3] in finding.seen, "reseat" in finding.fix) == ("gpu-link-narrow", True, True)


PROPRIETARY = ("/proc/driver/nvidia/version", "NVRM version: NVIDIA UNIX x86_64 Kernel Module  535.104.05\n")
DEBIAN_CONFIG = (f"/boot/config-{KERNEL}", "CONFIG_INFINIBAND=m\nCONFIG_INFINIBAND_ON_DEMAND_PAGING=y\n")


@pytest.mark.parametrize(
    ("change", "severity", "says"),
    [
        (lambda host: host.text(*DEBIAN_CONFIG), None, ""),
        (lambda host: host.text(*PROPRIETARY).entry("/sys/module/nvidia_peermem/version"), None, ""),
        (lambda host: host.text(*PROPRIETARY), "error", "proprietary"),
        (lambda host: host.text("/proc/sys/kernel/osrelease", "5.10.0-9-amd64"), "error", "too old"),
        (lambda host: host.text(DEBIAN_CONFIG[0], "CONFIG_INFINIBAND=m\n"), "error", "ON_DEMAND_PAGING"),
        (lambda host: host.without("/proc/driver/*"), "warning", "not loaded"),
        (lambda host: as_amd(host).text(*DEBIAN_CONFIG), "error", "CONFIG_PCI_P2PDMA"),
        (lambda host: as_amd(host).text(*DEBIAN_CONFIG).entry("/sys/kernel/mm/memory_peers/amdkfd/version"), None, ""),
    ],
)
def test_registering_gpu_memory(change, severity, says):
    findings = found(change(gpu_host(1)))
    assert summary(findings) == [(severity, "gpudirect-unavailable", "host")] * bool(severity)
    assert all(says in finding.seen for finding in findings)


def as_amd(host):
    return host.set(GPU, vendor="0x1002", device="0x74a1", **{"class": "0x120000"}).entry("/sys/module/amdgpu")


def flat_host(root_port=ROOT_PORT):
    host = GpuHost().bridge("0000:00:01.0", pci_id=root_port, acs=ACS_ON).bridge("0000:00:02.0", pci_id=root_port)
    return host.function(GPU, H100, "0x030200", ["0000:00:01.0"]).adapter(CARD, "mlx5_0", ["0000:00:02.0"])


def test_without_a_switch_nothing_is_an_error_and_doctor_is_silent():
    assert [(each.severity, each.code) for each in found(flat_host())] == [
        ("warning", "gpudirect-blocked"),
        ("warning", "gpu-without-rail"),
    ]
    assert found(flat_host(), rdma_ports=[]) == []


def test_a_guest_needs_a_topology_file_and_keeps_its_acs():
    host = flat_host().text("/sys/devices/system/cpu/modalias", f"{X86},009F\n").set(GPU, iommu_group__type="DMA")
    [finding] = found(host)
    assert (finding.code, "NCCL_TOPO_FILE" in finding.fix) == ("gpu-without-rail", True)
    assert found(host.text("/etc/nccl.conf", "NCCL_TOPO_FILE=/opt/topo.xml\n")) == []


def test_grace_is_near_its_gpus_and_data_direct_is_left_to_rdma_topo():
    host = flat_host("10de:22b2")
    assert "gpu-without-rail" not in [each.code for each in found(host)]
    host.function("0009:03:00.0", "15b3:2100", "0x080100")
    assert summary(found(host)) == [("info", "gpudirect-not-checked", "host")]


def test_rails_with_no_gpu():
    assert summary(found(healthy(), rdma_ports=[{"gpu": True}])) == [("warning", "gpu-not-found", "host")]


def test_acs_on_the_root_ports_of_grace_is_no_error():
    assert [each.severity for each in found(flat_host("10de:22b2"))] == ["warning"]
