"""The plan for GPU hosts: the files of NCCL and UCX, ACS, and what is stored for the next boot."""

import os
import shutil
import subprocess

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply.compare import REAPPLY
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance.reapply.facts import STORED, stored_text
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu import apply
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu.api import CLEAR_ACS, GPU, RESTORE_ACS
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu.compare import compare, parse_args
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.gpu.facts import CLEARED, GPU_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.plan import Plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.gpu.partitions import partition_is_known
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.gpu.plan import plan_gpu
from support.gpu_hosts import ACS_ON, PCI, X86, GpuHost, config_space, gpu_host
from support.hosts import healthy
from support.racks import findings_of, make_inventory, make_rack

NCCL, UCX = "/etc/nccl.conf", "/etc/ucx/ucx.conf"
RAILS = [{"name": "rails", "match": {"model": "ConnectX-7"}, "gpu": True}]
JOBS = {"name": "jobs", "pkey": "0x0010", "full": ["node01"], "ports": "rails"}
STORAGE = {"name": "storage", "pkey": "0x0020", "full": ["node01"]}


def plan_of(host, **variables):
    plan = Plan()
    plan_gpu(make_rack({"node01": host}, {"rdma_ports": RAILS, **variables}), plan)
    return plan


def write_files(host, args):
    survey = host.survey()
    for path, _, after in compare(GPU_FACTS.of(survey), survey.ports, args).files:
        host.without(path) if after is None else host.text(path, after)
    return host


def provision(host, **variables):
    plan = plan_of(host, **variables)
    for args in plan.planned("node01", GPU):
        write_files(host, args)
    for args in plan.planned("node01", REAPPLY):
        host.text(STORED, stored_text([args.entry] if args.entry else []))
    return host


def boot(host, stored):
    """Another boot of the host that `stored` was."""
    for path in (NCCL, UCX, STORED):
        host.text(path, stored.texts[path])
    return write_files(host, parse_args(host.survey().facts["reapply"].entry("gpu").options))


def nccl_environment(host):
    """As NCCL's param.cc reads its file: up to the first "=", and the first line wins."""
    found = {}
    for line in host.texts[NCCL].splitlines():
        name, equals, value = line.partition("=")
        if equals and not line.startswith("#"):
            found.setdefault(name, value[:1023])
    return found


def nccl_takes(host):
    """The devices that NCCL would use, by the rule of its net_ib/init.cc and misc/utils.cc."""
    wanted = nccl_environment(host).get("NCCL_IB_HCA", "")
    excludes, wanted = wanted.startswith("^"), wanted.removeprefix("^")
    is_exact, wanted = wanted.startswith("="), wanted.removeprefix("=")
    entries = [entry.partition(":")[::2] for entry in wanted.split(",") if entry][:32]

    def matches(port, name, number):
        return (port.device == name if is_exact else port.device.startswith(name)) and number in ("", str(port.port))

    ports = host.survey().ports
    return [port.device for port in ports if (not entries or any(matches(port, *each) for each in entries)) != excludes]


def with_storage(rails=("mlx5_1", "mlx5_2"), storage="mlx5_10", **port):
    host = GpuHost()
    for number, device in enumerate(rails, 1):
        host.pair(number, device, **port)
    return host.adapter("0000:e1:00.0", storage, pci_id="15b3:101b")


def codes(host, **variables):
    findings = findings_of(host.stack(), **{"rdma_ports": RAILS, **variables})
    return [(each.code, each.subject) for each in findings if each.code.startswith(("gpu", "acs"))]


def test_nccl_takes_mlx5_1_and_not_mlx5_10():
    host = provision(with_storage())
    assert nccl_takes(host) == ["mlx5_1", "mlx5_2"]
    assert nccl_takes(host.text(NCCL, "NCCL_IB_HCA=mlx5_1:1,mlx5_2:1\n")) == ["mlx5_1", "mlx5_2", "mlx5_10"]


@pytest.mark.parametrize("ports", [RAILS, [{"match": {"device": ["mlx5_1", "mlx5_2"]}, "gpu": True}]])
def test_the_list_follows_the_cards_when_a_boot_renames_them(ports):
    renamed = with_storage(["mlx5_10", "ibp36s0"], storage="mlx5_1")
    assert nccl_takes(boot(renamed, provision(with_storage(), rdma_ports=ports))) == ["mlx5_10", "ibp36s0"]


def test_with_every_rail_gone_nccl_does_not_take_the_storage_port():
    assert nccl_takes(boot(with_storage([], storage="mlx5_1"), provision(with_storage()))) == []


def test_a_later_entry_takes_a_port_out():
    for later in ({"gpu": False}, {"state": "unused"}, {"rdma": False}):
        host = provision(with_storage(), rdma_ports=[*RAILS, {"match": {"device": "mlx5_2"}, **later}])
        assert nccl_takes(host) == ["mlx5_1"]


def test_the_card_that_manages_nvswitches_is_never_listed():
    host = with_storage().adapter("0000:05:00.0", "mlx5_7").set("0000:05:00.0", vpd="SMDL=SW_MNG")
    assert nccl_environment(provision(host)) == {"NCCL_IB_HCA": "=mlx5_1:1,mlx5_2:1"}


def test_the_sites_lines_stay_and_a_second_run_changes_nothing():
    site = {NCCL: "NCCL_DEBUG=WARN\n# ours\nNCCL_SOCKET_IFNAME=bond0", UCX: "[Grace]\nCPU model=Grace\n"}
    host = with_storage()
    host.texts |= site
    assert codes(host) == [("gpu-settings-wrong", NCCL), ("gpu-settings-wrong", UCX)]
    provision(host)
    assert (plan_of(host).planned("node01", GPU), codes(host)) == ([], [])
    provision(host, rdma_ports=[{"gpu": False}])
    assert ({path: host.texts[path] for path in site}, host.survey().facts["reapply"].entries) == (site, [])


def test_files_that_held_only_the_block_go_with_it():
    assert not {NCCL, UCX} & set(provision(provision(with_storage()), rdma_ports=[{"gpu": False}]).texts)


def test_an_inventory_that_says_nothing_of_rails_leaves_them():
    host = provision(with_storage())
    before = dict(host.texts)
    assert provision(host, rdma_ports=[]).texts == before
    assert codes(host.text(NCCL, ""), rdma_ports=[]) == [("gpu-settings-wrong", NCCL)]


def test_a_host_without_rails_has_no_step():
    assert plan_of(healthy(), rdma_ports=[]).steps == plan_of(gpu_host(), rdma_ports=[]).steps == {}


def test_a_bare_host_gets_a_note():
    plan = plan_of(GpuHost().card(pci_id="15b3:1021"))
    assert (plan.steps, list(plan.notes)) == ({}, ["node01"])


def test_the_block_overrules_a_line_of_the_site_and_says_so():
    host = provision(with_storage().text(NCCL, "NCCL_IB_HCA=mlx5\n"))
    assert (nccl_takes(host), codes(host)) == (["mlx5_1", "mlx5_2"], [("gpu-settings-wrong", NCCL)])


def test_a_block_that_lost_its_end_takes_no_line_of_the_site_with_it():
    host = provision(with_storage())
    host.text(UCX, host.texts[UCX].replace("# END Linkup", "UCX_TLS=rc"))
    assert "UCX_TLS=rc" in provision(provision(host)).texts[UCX]


def many_rails(count, **port):
    host = GpuHost()
    for number in range(count):
        host.adapter(f"0000:{number + 16:02x}:00.0", f"rocep{number + 100}s0", **port)
    return host


@pytest.mark.skipif(not shutil.which("ucx_info"), reason="needs Debian's ucx-utils")
@pytest.mark.parametrize("count", [2, 20])
def test_real_ucx_reads_the_block(tmp_path, count):
    host = many_rails(count, pkeys=(0x7FFF, 0x8010)).text(UCX, "UCX_NET_DEVICES=old:1\n[Other]\nUCX_TLS=rc")
    (tmp_path / "ucx.conf").write_text(provision(host).texts[UCX])
    environment = {**os.environ, "UCX_CONFIG_DIR": str(tmp_path)}
    printed = subprocess.run(["ucx_info", "-c"], env=environment, capture_output=True, text=True, check=True).stdout
    assert "\nUCX_NET_DEVICES=rocep100s0:1,rocep101s0:1" in printed
    assert {"UCX_RC_VERBS_PKEY=0x10", "UCX_TLS=rc"} <= set(printed.splitlines())


def test_a_list_that_ucx_would_cut_ends_with_a_whole_name_and_is_reported():
    host = provision(many_rails(20))
    [line] = [line for line in host.texts[UCX].splitlines() if line.startswith("UCX_NET")]
    assert (len(line) <= 197, line.endswith("s0:1"), len(nccl_takes(host))) == (True, True, 20)
    assert ("gpu-settings-wrong", UCX) in codes(host)


def test_rails_that_nccl_cannot_use_together():
    assert ("gpu-rails-unusable", "host") in codes(gpu_host(1).pair(2, link_layer="Ethernet"))
    assert ("gpu-rails-unusable", "host") in codes(many_rails(33))


@pytest.mark.parametrize(
    ("default", "partitions", "chosen", "index"),
    [
        ("full", [STORAGE, JOBS], None, "3"),
        ("limited", [STORAGE], None, "1"),
        ("full", [STORAGE], None, None),
        ("full", [STORAGE, JOBS], "Storage", "1"),
        ("full", [STORAGE], 0x8010, "3"),
        (None, [], "0x0020", "1"),
    ],
)
def test_nccl_gets_the_index_of_the_partition_with_the_empty_slots_counted(default, partitions, chosen, index):
    variables = {"rdma_default_partition": default, "rdma_partitions": partitions, "rdma_gpu_partition": chosen}
    host = provision(gpu_host(pkeys=(0x7FFF, 0x8020, 0, 0x8010)), **variables)
    assert nccl_environment(host).get("NCCL_IB_PKEY") == index
    assert codes(host, **variables) == []


@pytest.mark.parametrize(
    ("pkeys", "index"), [((0x7FFF, 0x8010), "1"), ((0xFFFF, 0x8010), None), ((0x8010, 0x7FFF), "0")]
)
def test_under_a_foreign_sm_the_table_decides(pkeys, index):
    assert nccl_environment(provision(gpu_host(pkeys=pkeys))).get("NCCL_IB_PKEY") == index


def test_two_partitions_that_could_be_meant_are_refused():
    plan = plan_of(gpu_host(pkeys=(0x7FFF, 0x8010, 0x8020)))
    assert (plan.steps, "rdma_gpu_partition" in plan.findings["node01"][0].fix) == ({}, True)


def test_a_boot_follows_the_index_and_keeps_it_while_the_sm_is_away():
    before = provision(gpu_host(pkeys=(0x7FFF, 0x8010)))
    assert nccl_environment(boot(gpu_host(pkeys=(0x7FFF, 0x0030, 0x8010)), before))["NCCL_IB_PKEY"] == "2"
    away = boot(gpu_host(state="INIT"), before)
    assert nccl_environment(provision(away))["NCCL_IB_PKEY"] == "1"


@pytest.mark.parametrize("pkeys", [(0x7FFF, 0, 0x8010), (0x7FFF, 0x0010)])
def test_a_rail_with_the_key_elsewhere_or_limited_is_an_error(pkeys):
    host = provision(gpu_host(pkeys=(0x7FFF, 0x8010)).pair(3, pkeys=pkeys))
    assert codes(host) == [("gpu-partition-unusable", "mlx5_3/1")]


def test_the_traffic_class_is_for_roce_alone():
    args = parse_args({"ports": [{"gpu": True}], "traffic_class": 106, "pkey": "0x10"})
    roce = write_files(gpu_host(link_layer="Ethernet"), args)
    assert nccl_environment(roce) == {"NCCL_IB_HCA": "=mlx5_1:1,mlx5_2:1", "NCCL_IB_TC": "106"}
    assert "\nUCX_IB_TRAFFIC_CLASS=106\n" in roce.texts[UCX]
    assert "NCCL_IB_TC" not in nccl_environment(write_files(gpu_host(), args))


def test_the_traffic_class_follows_rdma_roce_qos_and_stays_when_that_is_unset():
    host = provision(gpu_host(link_layer="Ethernet"), rdma_roce_qos={"mode": "lossless", "dscp": 10})
    assert nccl_environment(provision(host))["NCCL_IB_TC"] == "42"
    assert "NCCL_IB_TC" not in nccl_environment(provision(host, rdma_roce_qos="none"))


def cleared(plan, action=CLEAR_ACS):
    steps = plan.steps["gpu"]["node01"]
    return [change.target for step in steps for change in step.changes if change.action == action]


def test_only_the_bridges_between_a_rail_and_its_gpu_are_cleared():
    ports = [{"match": {"device": "mlx5_1"}, "gpu": True}]
    host = gpu_host(acs=ACS_ON)
    assert cleared(plan_of(host, rdma_ports=ports, rdma_gpu_acs="clear")) == ["0000:12:00.0", "0000:12:01.0"]
    assert cleared(plan_of(host, rdma_ports=ports)) == []


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda host: host.entry(f"{PCI}/0000:14:00.0/virtfn0"), "virtual functions"),
        (lambda host: host.entry("/sys/bus/pci/drivers/mlx5_vfio_pci/0000:14:00.0"), "given to a guest"),
        (lambda host: host.text("/sys/devices/system/cpu/modalias", f"{X86},009F"), "virtual machine"),
        (lambda host: host.function("0009:03:00.0", "15b3:2100", "0x080100"), "Data Direct"),
        (lambda host: host.set("0000:12:00.0", config=""), "cannot be read"),
    ],
)
def test_clearing_is_refused_and_not_stored_and_the_files_are_still_written(change, says):
    plan = plan_of(change(gpu_host(acs=ACS_ON)), rdma_gpu_acs="clear")
    [refusal], [args], [stored] = plan.findings["node01"], plan.planned("node01", GPU), plan.planned("node01", REAPPLY)
    assert says in refusal.seen
    assert (cleared(plan), args.acs, stored.entry.options["acs"]) == ([], "report", "report")


def test_clearing_is_refused_before_the_virtual_functions_are_made():
    plan = plan_of(gpu_host(acs=ACS_ON), rdma_ports=[{"gpu": True, "vfs": 4}], rdma_gpu_acs="clear")
    assert ([each.code for each in plan.findings["node01"]], cleared(plan)) == (["acs-needed"], [])


@pytest.mark.parametrize("acs", ["clear", "report"])
@pytest.mark.parametrize(("vfs", "restored"), [({"vfs": 4}, ["0000:12:00.0", "0000:12:01.0"]), ({}, [])])
def test_what_linkup_has_cleared_is_restored_for_virtual_functions(acs, vfs, restored):
    host = gpu_host(acs=0x11)
    for bridge in ("0000:12:00.0", "0000:12:01.0"):
        host.text(f"{CLEARED}/{bridge}", f"{ACS_ON:#06x}\n")
    assert cleared(plan_of(host, rdma_ports=[{"gpu": True, **vfs}], rdma_gpu_acs=acs), RESTORE_ACS) == restored


def test_virtual_functions_under_a_cleared_bridge_are_reported():
    host = gpu_host(acs=0x11).text(f"{CLEARED}/0000:12:01.0", "0x001d\n").entry(f"{PCI}/0000:14:00.0/virtfn0")
    assert "acs-needed" in [each.code for each in findings_of(host.stack(), rdma_ports=RAILS)]


def test_a_bridge_gets_back_the_register_that_it_had(tmp_path, monkeypatch):
    monkeypatch.setattr(apply, "PCI", str(tmp_path.parent))
    monkeypatch.setattr(apply, "CLEARED", str(tmp_path / "cleared"))
    (config := tmp_path / "config").write_bytes(config_space(ACS_ON))
    apply._clear(tmp_path.name, ACS_ON)
    assert config.read_bytes() == config_space(0x11)
    apply._restore(tmp_path.name, int((tmp_path / "cleared" / tmp_path.name).read_text(), 16))
    assert config.read_bytes() == config_space(ACS_ON)


def test_virtual_functions_elsewhere_do_not_stop_it():
    host = with_storage(acs=ACS_ON).entry(f"{PCI}/0000:e1:00.0/virtfn0")
    assert len(cleared(plan_of(host, rdma_gpu_acs="clear"))) == 4


@pytest.mark.parametrize(
    "variables",
    [
        {"rdma_ports": [{"gpu": True, "rdma": False}]},
        {"rdma_ports": [{"gpu": True, "state": "unused"}]},
        {"rdma_gpu_acs": "off"},
        {"rdma_gpu_partition": "0x8000"},
    ],
)
def test_bad_variables(variables):
    with pytest.raises(InventoryError):
        make_inventory(["node01"], variables)


def test_a_partition_that_is_not_there():
    [invalid] = partition_is_known(make_inventory(["node01"], {"rdma_gpu_partition": "jbos"}))
    assert "jbos" in invalid.problem
