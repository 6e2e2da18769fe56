"""Each fault that one host's evidence can show: a case with that one finding, and a near case with none of it."""

from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ansible_collections.linkup.rdma.plugins.module_utils.drivers.stack import CORE_MODULES
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects import FAULTS
from support.hosts import ALL_MODULES, HostBuilder, healthy
from support.pasted import (
    EMPTY_READ,
    NO_CLASS,
    NO_UMAD_DEVICE,
    REFUSED_TYPE,
    UNEQUAL_TYPES,
    Pasted,
    failed_bind,
    ibstat,
    lsmod,
    opensm_log,
)
from support.racks import codes_of, findings_of

PCI = "0000:41:00.0"
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
OPENSM_LOG = "/var/log/opensm.log"
STARTED = "firmware version: 20.39.1002"
GAVE_UP = "probe with driver mlx5_core failed with error -22"
NO_BAR = "BAR 0: no space for [mem size 0x02000000 64bit pref]"
NO_FIRMWARE = "mlx5_function_setup:1236:(pid 182): Firmware over 120000 MS in pre-initializing state, aborting"
BAD_CABLE = "Port module event[error]: module 0, Cable error, Bad or shorted cable/module"
UNPLUGGED = "Port module event: module 0, Cable unplugged"
BANDWIDTH = "63.008 Gb/s available PCIe bandwidth"
NARROW = f"{BANDWIDTH}, limited by 8.0 GT/s PCIe x8 link at 0000:40:01.1 (capable of 252.048 Gb/s)"
OTHER_SYMBOL = "{}: disagrees about version of symbol ib_register_client".format
NO_JOIN = "ib0: {}multicast join failed for ff12:401b:ffff:0000:0000:0000:{}, status -22".format
DUPLICATE = "report_duplicated_guid: ERR 0D01: Found duplicated node GUID."
MASTER = "sminfo: sm lid 1 sm guid 0x2c90300000099, activity count 9 priority 0 state 3 SMINFO_MASTER"
CONNECTX3 = "41:00.0 Network controller: Mellanox Technologies MT27500 Family [ConnectX-3]"
UNATTACHED = "        pci15b3,634a (driver not attached)"
ATTACHED = "        pci15b3,634a, instance #0"
OFED_VIB = "net-ib-core    1.8.2.4-1OEM.500.0.0.472560    Mellanox  PartnerSupported  2020-01-01"
MLX4_VIB = "net-mlx4-en    {}-1vmw.550.0.0.1331820    VMware  VMwareCertified  2020-01-01".format
DAT_ENTRY = 'name u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "{}" ""\n'.format


def said(*messages, pci=PCI):
    return "".join(f"[   {at}.500000] mlx5_core {pci}: {message}\n" for at, message in enumerate(messages))


def logged(host, *messages):
    return host.output("dmesg", said(*messages))


def dark(loaded=None, *, pci_id="15b3:101b", driver=None):
    """A card with no RDMA device, on a host that has the whole stack."""
    host = HostBuilder().card(pci_id=pci_id, driver=driver).stack()
    return host if loaded is None else host.loaded([*loaded, *CORE_MODULES])


def vendor(host, release):
    return host.text("/usr/bin/ofed_info", f"echo MLNX_OFED_LINUX-{release}:\n")


def slot(width, speed="16.0 GT/s PCIe"):
    files = {"current_link_width": width, "max_link_width": 16, "current_link_speed": speed}
    return HostBuilder().card(driver="mlx5_core", max_link_speed="16 GT/s", **files).port().stack()


def with_spare(**spare):
    host = HostBuilder().card(driver="mlx5_core").port().card("0000:41:00.1", driver="mlx5_core")
    return host.port("mlx5_1", guid=0x0002C90300000021, **spare).stack()


def at_rates(*rates):
    return Pasted(*(ibstat(device=f"mlx4_{at}", guid=at, rate=rate) for at, rate in enumerate(rates)))


def with_opensm(host, log, running=False):
    return host.text(OPENSM_LOG, log).output("opensm-processes", "7 opensm\n" * running, status=not running)


def roce(**port):
    host = healthy(link_layer="Ethernet", **port)
    gid = {"gids/1": "0000:0000:0000:0000:0000:ffff:0a00:0001", "gid_attrs/types/1": "RoCE v2"}
    for name, value in {**gid, "gid_attrs/ndevs/1": "enp65s0"}.items():
        host.text(f"{PORT}/{name}", value)
    return host


class Case(NamedTuple):
    """`quote` is in what the finding says it saw, or in its fix. `near` has the codes `instead`, mostly none."""

    code: str
    broken: object
    quote: str
    near: object
    severity: str = "error"
    instead: tuple = ()
    ports: object = ()


CASES = [
    Case("adapter-not-found", HostBuilder(), "no RDMA card", Pasted(lsmod("ext4"))),
    Case(
        "pci-resources-unassigned",
        logged(dark(["mlx5_core"]), NO_BAR, GAVE_UP),
        NO_BAR,
        logged(healthy(), NO_BAR, STARTED),
    ),
    Case(
        "pci-resources-unassigned",
        Pasted(f"pci {PCI}: BAR 0 [mem size 0x02000000 64bit pref]: can't assign; no space", said(GAVE_UP)),
        "above-4G",
        Pasted(f"pci {PCI}: VF BAR 0 [mem size 0x02000000 64bit pref]: can't assign; no space", said(GAVE_UP)),
        instead=("driver-probe-failed",),
    ),
    Case(
        "pci-resources-unassigned",
        logged(healthy(), "not enough MMIO resources for SR-IOV"),
        "NUM_OF_VFS",
        logged(healthy(), "BAR 7: no space for [mem size 0x10000000 64bit pref]"),
        "warning",
    ),
    Case("pcie-degraded", slot(8), "16 GT/s x8", slot(16), "warning"),
    Case("pcie-degraded", slot(16, "2.5 GT/s"), "2.5 GT/s x16", slot(16, "Unknown"), "warning"),
    Case("pcie-degraded", logged(healthy(), NARROW), "0000:40:01.1", logged(healthy(), NARROW, STARTED), "warning"),
    Case("pcie-degraded", Pasted(said(NARROW)), "x8", Pasted(said(f"{BANDWIDTH} (8.0 GT/s PCIe x8 link)")), "warning"),
    Case(
        "pcie-degraded",
        Pasted(said(NARROW)),
        "wider",
        Pasted(said("0.000 Gb/s available PCIe bandwidth, limited by Unknown x0 link at 0000:41:00.0")),
        "warning",
    ),
    Case(
        "pcie-degraded",
        Pasted("LnkSta: Speed 8GT/s (ok), Width x4 (downgraded)"),
        "x4",
        Pasted("02:00.0 VGA compatible controller: Matrox G200", "LnkSta: Speed 8GT/s (ok), Width x4 (downgraded)"),
        "warning",
    ),
    Case(
        "modules-missing-for-kernel",
        dark([]).available(set(ALL_MODULES) - {"mlx5_ib"}),
        "has no mlx5_ib",
        healthy().available(set(ALL_MODULES) - {"mlx4_ib"}),
    ),
    Case(
        "modules-missing-for-kernel",
        Pasted("modprobe: FATAL: Module mlx5_ib not found in directory /lib/modules/6.8.0-31-generic"),
        "6.8.0-31",
        Pasted("modprobe: FATAL: Module nvidia not found in directory /lib/modules/6.8.0-31-generic"),
    ),
    Case(
        "module-stack-mixed",
        dark(["mlx5_core"], driver="mlx5_core").output("dmesg", OTHER_SYMBOL("mlx5_ib")),
        "ib_register_client",
        healthy().output("dmesg", OTHER_SYMBOL("mlx5_ib")),
    ),
    Case(
        "module-stack-mixed",
        healthy().output("dmesg", OTHER_SYMBOL("nvme_rdma")),
        "RDMA works without nvme_rdma",
        Pasted("vboxdrv: disagrees about version of symbol module_layout"),
        "warning",
    ),
    Case(
        "module-stack-mixed",
        Pasted("modprobe: ERROR: could not insert 'ib_umad': Invalid argument"),
        "depmod",
        Pasted("modprobe: ERROR: could not insert 'zfs': Invalid argument"),
    ),
    Case(
        "module-signature-rejected",
        vendor(dark([]), "5.8-3.0.7.0").output("dmesg", "Loading of unsigned module is rejected"),
        "mokutil",
        dark([]).output("dmesg", "Loading of unsigned module is rejected"),
        instead=("rdma-driver-not-loaded",),
    ),
    Case(
        "module-signature-rejected",
        Pasted("modprobe: ERROR: could not insert 'mlx5_core': Key was rejected by service"),
        "Key was rejected",
        Pasted("mlx_compat: module verification failed: signature and/or required key missing - tainting kernel"),
    ),
    Case(
        "stack-unsupported",
        vendor(dark([], pci_id="15b3:1003").available(["mlx5_core", "mlx5_ib"]), "23.10-1.1.9.0"),
        "MLNX_OFED_LINUX-23.10-1.1.9.0 has no driver for the ConnectX-3",
        vendor(dark([], pci_id="15b3:1003").available([]), "4.9-7.1.0.0"),
        instead=("modules-missing-for-kernel",),
    ),
    Case(
        "stack-unsupported",
        Pasted(CONNECTX3, "MLNX_OFED_LINUX-5.1-0.6.6.0:"),
        "ofed_uninstall.sh",
        Pasted(CONNECTX3, "MLNX_OFED_LINUX-5.0-2.1.8.0:"),
    ),
    Case("rdma-driver-not-loaded", dark(["mlx5_core"], driver="mlx5_core"), "modprobe -a mlx5_ib", healthy()),
    Case("rdma-driver-not-loaded", Pasted(CONNECTX3, lsmod("mlx4_core")), "mlx4_ib is not", Pasted(CONNECTX3)),
    Case(
        "rdma-driver-not-loaded",
        dark(driver="vfio-pci"),
        "vfio-pci",
        healthy().card("0000:81:00.0", driver="vfio-pci"),
    ),
    Case(
        "driver-probe-failed",
        logged(dark(["mlx5_core"]), "an older attempt failed", STARTED, "handle_hca_cap failed", GAVE_UP),
        '"handle_hca_cap failed"',
        logged(healthy(), STARTED, "handle_hca_cap failed", GAVE_UP),
    ),
    Case("driver-probe-failed", dark(["mlx5_core"]), "has no driver", Pasted(CONNECTX3, lsmod("mlx4_core", "mlx4_ib"))),
    Case("driver-probe-failed", Pasted(said(STARTED, GAVE_UP)), "-22", Pasted(said(STARTED, GAVE_UP, STARTED))),
    Case(
        "firmware-not-booting",
        logged(dark(["mlx5_core"]), NO_FIRMWARE, GAVE_UP),
        '"Firmware over 120000 MS',
        logged(healthy(), NO_FIRMWARE, GAVE_UP),
    ),
    Case("firmware-not-booting", dark(pci_id="15b3:020f"), "flash recovery", Pasted(CONNECTX3)),
    Case(
        "firmware-not-booting",
        Pasted("hermon: [ID 211540 kern.notice] NOTICE: hermon0: driver attached for maintenance mode only"),
        "fwflash",
        Pasted(ATTACHED),
    ),
    Case(
        "psid-mismatch",
        Pasted("-E- PSID mismatch. Device PSID (DEL0000000010) differs from image PSID (MT_0000000223)"),
        "DEL0000000010",
        Pasted("PSID:  DEL0000000010"),
    ),
    Case(
        "firmware-pending-reset",
        Pasted("FW Version:  20.39.1002", "FW Version(Running):  20.31.1014"),
        "20.31.1014 runs",
        Pasted("FW Version:  20.39.1002", "FW Version(Running):  20.39.1002"),
        "warning",
    ),
    Case("fw-tool-unsupported", Pasted("-E- Unsupported device"), "4.25", Pasted("-E- Aborted by user.")),
    Case("port-mode-unsupported", Pasted(UNEQUAL_TYPES, REFUSED_TYPE), "use RoCE", Pasted(UNEQUAL_TYPES)),
    Case(
        "port-mode-unsupported",
        roce(state="DOWN").output("dmesg", REFUSED_TYPE),
        "speaks only Ethernet",
        roce(state="DOWN").output("dmesg", REFUSED_TYPE.replace("41:", "81:")),
        instead=("ethernet-link-down",),
    ),
    Case("port-mode-unsupported", roce().output("dmesg", REFUSED_TYPE), "mode: eth", roce(), "warning"),
    Case(
        "port-mode-mismatch",
        Pasted(ibstat(layer="Ethernet"), failed_bind(NO_CLASS)),
        "ERR 5426",
        Pasted(ibstat(layer="Ethernet")),
    ),
    Case("port-mode-mismatch", roce(state="DOWN"), "Ethernet mode", healthy(), ports={"mode": "ib"}),
    Case(
        "cable-error",
        logged(healthy(state="DOWN"), BAD_CABLE),
        "Bad or shorted",
        logged(healthy(state="DOWN"), BAD_CABLE, "Port module event: module 0, Cable plugged"),
        instead=("link-polling",),
    ),
    Case(
        "cable-error",
        logged(roce(state="DOWN"), UNPLUGGED),
        "unplugged",
        with_spare(state="DOWN").output("dmesg", said(UNPLUGGED, pci="0000:41:00.1")),
    ),
    Case(
        "cable-error",
        with_spare(state="DOWN").output("dmesg", said(BAD_CABLE, pci="0000:41:00.1")),
        "replace the cable",
        logged(healthy(), BAD_CABLE),
        "warning",
    ),
    Case("cable-error", Pasted(said(BAD_CABLE)), "Cable error", Pasted(said(UNPLUGGED))),
    Case("link-polling", healthy(state="DOWN"), "Polling", with_spare(state="DOWN")),
    Case(
        "link-polling",
        Pasted("ibp0  2C90300000010  2C90300000011  1  down  FFFF"),
        "no subnet manager",
        Pasted("ibp0  2C90300000010  2C90300000011  1  up  FFFF", "ibp1  2C90300000010  2C90300000012  2  down  FFFF"),
    ),
    Case(
        "port-disabled",
        healthy(state="DOWN", physical_state="Disabled"),
        "ibportstate -C mlx5_0 -P 1 -D 0 1 enable",
        with_spare(state="DOWN", physical_state="Disabled"),
    ),
    Case("ethernet-link-down", roce(state="DOWN", physical_state="Disabled"), "ip link set enp65s0 up", roce()),
    Case(
        "ethernet-link-down",
        Pasted("vmrdma0 nmlx5_rdma Down 1024 0 vmnic4 MT27800 Family"),
        "esxcli network nic up",
        Pasted("vmrdma0 nmlx5_rdma Active 1024 25 Gbps vmnic4 MT27800 Family"),
    ),
    Case("link-degraded", healthy(rate="100 Gb/sec (2X HDR)"), "100", healthy(), "warning", ports={"min_rate": 200}),
    Case("link-degraded", at_rates(40, 10, 40), "10 Gb/s", at_rates(40, 10), "warning"),
    Case(
        "link-unstable",
        healthy().text(f"{PORT}/counters/link_downed", "255"),
        "link_downed is 255",
        healthy().text(f"{PORT}/counters/link_downed", "2").text(f"{PORT}/counters/symbol_error", "N/A (no PMA)"),
        "info",
    ),
    Case("no-subnet-manager", healthy(state="INIT"), "INIT", healthy()),
    Case(
        "sm-wrong-port",
        with_spare(state="INIT").output("opensm-processes", "7 opensm -g 0x0002c90300000011\n"),
        "but on 0x0002c90300000011",
        with_spare().output("opensm-processes", "7 opensm -g 0x0002c90300000011\n"),
    ),
    Case(
        "port-not-activated",
        healthy(state="INIT").output("sminfo", MASTER, "mlx5_0/1"),
        "0x0002c90300000099",
        healthy().output("sminfo", MASTER, "mlx5_0/1"),
    ),
    Case("no-subnet-manager", Pasted(ibstat("Initializing")), "INIT", Pasted(ibstat("???"))),
    Case(
        "umad-missing",
        healthy().without("/sys/class/infiniband_mad/*"),
        "modprobe ib_umad",
        roce().without("/sys/class/infiniband_mad/*"),
        "warning",
    ),
    Case(
        "umad-missing",
        Pasted(ibstat(), "ibwarn: umad_init: can't read ABI version from /sys/class/infiniband_mad/abi_version"),
        "modprobe ib_umad",
        Pasted(ibstat(layer="Ethernet"), "can't read ABI version from /sys/class/infiniband_mad/abi_version"),
    ),
    Case(
        "sm-bind-failed",
        with_opensm(healthy(state="INIT"), failed_bind(NO_UMAD_DEVICE)),
        "ERR 542C",
        with_opensm(healthy(), failed_bind(NO_UMAD_DEVICE)),
    ),
    Case(
        "sm-bind-failed",
        Pasted(failed_bind(NO_CLASS)),
        "Ethernet mode",
        Pasted(failed_bind(NO_CLASS), opensm_log("Entering MASTER state", "SUBNET UP")),
    ),
    Case(
        "sm-receive-loop",
        with_opensm(healthy(state="INIT"), opensm_log(*[EMPTY_READ] * 500), running=True),
        "ERR 5404",
        with_opensm(healthy(), opensm_log(*[EMPTY_READ] * 500)),
    ),
    Case(
        "sm-receive-loop",
        Pasted(opensm_log(EMPTY_READ, EMPTY_READ)),
        "another host",
        Pasted(opensm_log(EMPTY_READ, *["perfmgr_mad_send_err_callback: ERR 5404: MAD completed in error"] * 3)),
    ),
    Case(
        "vf-sm-no-virtualization",
        Pasted(ibstat("Down", kind="MT4124")),
        "virtual function",
        Pasted(ibstat(kind="MT4124")),
    ),
    Case(
        "guid-unset",
        healthy(state="INIT").text("/sys/class/infiniband/mlx5_0/node_guid", "0000:0000:0000:0000"),
        "GUID is zero",
        roce().text("/sys/class/infiniband/mlx5_0/node_guid", "0000:0000:0000:0000"),
    ),
    Case("duplicate-guid", Pasted(opensm_log(DUPLICATE)), "ERR 0D01", Pasted(opensm_log(DUPLICATE, "SUBNET UP"))),
    Case(
        "uverbs-missing",
        healthy().without("/sys/class/infiniband_verbs/*", "/dev/infiniband/*", "/etc/libibverbs.d/*"),
        "modprobe ib_uverbs",
        Pasted(ibstat()),
    ),
    Case("uverbs-missing", healthy().without("/dev/infiniband/uverbs0"), "mknod", healthy()),
    Case(
        "uverbs-missing",
        Pasted(ibstat(), lsmod("mlx4_ib"), "No IB devices found"),
        "ib_uverbs is not loaded",
        Pasted("No IB devices found"),
    ),
    Case("rdma-cm-missing", healthy().without("/dev/infiniband/rdma_cm"), "modprobe rdma_ucm", healthy(), "warning"),
    Case(
        "device-permission",
        healthy().entry("/dev/infiniband/uverbs0", 0o600),
        "chmod 0666 /dev/infiniband/uverbs0",
        healthy().entry("/dev/infiniband/uverbs0", 0o660).entry("/dev/infiniband/umad0", 0o600),
    ),
    Case("provider-missing", healthy().without("/usr/lib64/libibverbs/*"), "no mlx5 provider", healthy()),
    Case(
        "provider-missing",
        Pasted("libibverbs: Warning: couldn't load driver 'mlx4': libmlx4-rdmav2.so: no file", "No IB devices found"),
        "'mlx4'",
        Pasted("libibverbs: Warning: couldn't load driver 'libvmw_pvrdma-rdmav34.so': no file", ibstat()),
    ),
    Case(
        "userspace-mismatch",
        Pasted("libibverbs: Warning: Driver mlx5 does not support the kernel ABI of 2 (supports 1 to 1)"),
        "kernel ABI of 2",
        Pasted("Completion with error at client", "Failed status 5: wr_id 0 syndrom 0xf9"),
    ),
    Case(
        "memlock-low",
        healthy().output("service-memlock", "DefaultLimitMEMLOCK=65536\n"),
        "services may lock 64 KiB",
        healthy(),
        "warning",
    ),
    Case(
        "memlock-low",
        Pasted("NCCL WARN Call to ibv_reg_mr failed with error Cannot allocate memory"),
        "LimitMEMLOCK",
        Pasted("fork: Cannot allocate memory"),
    ),
    Case(
        "device-renamed", healthy(device="ibp65s0"), f'pci: "{PCI}"', healthy(), ports={"match": {"device": "mlx5_0"}}
    ),
    Case(
        "port-not-found",
        healthy(),
        "the host has mlx5_0/1",
        Pasted(ibstat(device="mlx5_0")),
        ports=[{"match": {"device": "mlx5_0"}}, {"match": {"device": "mlx5_1"}}],
    ),
    Case(
        "ipoib-join-failed",
        Pasted(NO_JOIN("", "ffff:ffff")),
        "status -22",
        Pasted(NO_JOIN("sendonly ", "ffff:ffff"), NO_JOIN("", "0000:00fb")),
        "warning",
    ),
    Case(
        "ipoib-join-failed",
        Pasted(opensm_log("mcmr_rcv_join_mgrp: ERR 1B11: Port failed to join MGID ff12:401b:ffff::ffff:ffff")),
        "ERR 1B11",
        Pasted(opensm_log("mcmr_rcv_join_mgrp: ERR 1B11: Port failed to join MGID ff12:601b:ffff::16")),
        "warning",
    ),
    Case(
        "roce-gid-unusable",
        Pasted("NCCL WARN Call to ibv_modify_qp failed with error Connection timed out"),
        "RoCE v2",
        Pasted(ibstat(), "NCCL WARN Call to ibv_modify_qp failed with error Connection timed out"),
    ),
    Case("probe-failed", Pasted("Failed status 12: wr_id 0"), "never answered", Pasted("make: Failed status 12")),
    Case(
        "dat-conf-unusable",
        healthy(device="ibp65s0").text("/etc/dat.conf", DAT_ENTRY("mlx5_0 1") + DAT_ENTRY("ib0 0")),
        '"ibp65s0 1"',
        healthy().text("/etc/dat.conf", DAT_ENTRY("mlx4_0 1") + DAT_ENTRY("mlx5_0 1").replace("\n", " # ours\r\n")),
        "warning",
    ),
    Case(
        "dat-conf-unusable",
        roce().text("/etc/rdma/dat.conf", "# " + DAT_ENTRY("mlx5_0 1") + DAT_ENTRY("mlx5_0 2") + DAT_ENTRY("eth2 0")),
        "/etc/rdma/dat.conf names eth2 0, mlx5_0 2,",
        roce().text("/etc/rdma/dat.conf", DAT_ENTRY("enp65s0 0")),
        "warning",
    ),
    Case(
        "esxi-driver-conflict",
        Pasted(OFED_VIB, MLX4_VIB("1.9.7.0")),
        "esxcli software vib remove -n net-mlx4-en,",
        Pasted(MLX4_VIB("1.9.7.0")),
    ),
    Case("driver-not-attached", Pasted(UNATTACHED), "pkg install driver/network/hermon", Pasted(ATTACHED)),
    Case(
        "sm-platform-unsupported",
        Pasted(ATTACHED, failed_bind(NO_UMAD_DEVICE)),
        "do not start opensm here",
        Pasted(failed_bind(NO_UMAD_DEVICE)),
        instead=("sm-bind-failed",),
    ),
]
each_case = pytest.mark.parametrize("case", CASES, ids=[case.code for case in CASES])


@each_case
def test_one_cause_gives_one_finding_with_its_evidence(case):
    findings = findings_of(case.broken, rdma_ports=case.ports or [])
    assert [(finding.code, finding.severity) for finding in findings] == [(case.code, case.severity)]
    assert case.quote in f"{findings[0].seen}\n{findings[0].fix}"


@each_case
def test_a_near_case_does_not(case):
    assert codes_of(case.near, rdma_ports=case.ports or []) == list(case.instead)


@pytest.mark.parametrize(
    ("distribution", "command"),
    [
        ("debian", "apt-get install --reinstall ibverbs-providers"),
        ("centos7", "yum reinstall libibverbs"),
        ("leap", "zypper install --force libibverbs"),
    ],
)
def test_a_fix_is_the_distribution_s_own_command(distribution, command):
    assert [finding.fix for finding in findings_of(healthy(distribution).without("/etc/libibverbs.d/*"))] == [command]


@given(st.randoms(use_true_random=False))
@settings(max_examples=30)
def test_any_mixture_of_pasted_lines_gives_findings_that_are_described(random):
    lines = [line for case in CASES if isinstance(case.broken, Pasted) for line in case.broken.text.splitlines()]
    mixture = [line[: random.choice((20, 60, 400, 400))] for line in random.sample(lines, 25)]
    for finding in findings_of(Pasted(*mixture)):
        assert finding.code in FAULTS
        assert "None" not in f"{finding} {finding.wanted}"


def test_a_stated_mode_ends_the_talk_of_an_old_attempt_at_another():
    host = with_opensm(roce().output("dmesg", REFUSED_TYPE), failed_bind(NO_CLASS))
    assert codes_of(host) == ["port-mode-unsupported"]
    assert codes_of(host, rdma_ports={"mode": "eth"}) == []


def test_a_mode_that_the_card_has_refused_is_not_one_to_provision_again():
    [finding] = findings_of(roce().output("dmesg", REFUSED_TYPE), rdma_ports={"mode": "ib"})
    assert (finding.code, finding.severity) == ("port-mode-unsupported", "error")


def test_a_driver_that_no_card_needs_fails_no_host():
    assert [finding.severity for finding in findings_of(healthy().output("dmesg", OTHER_SYMBOL("hfi1")))] == ["warning"]


def test_faults_that_do_not_follow_from_each_other_are_all_told():
    host = slot(8).without("/etc/libibverbs.d/*").text(f"{PORT}/state", "2: INIT")
    assert codes_of(host) == ["provider-missing", "no-subnet-manager", "pcie-degraded"]


def test_a_fault_of_one_card_hides_nothing_on_another():
    host = logged(healthy(state="INIT").card("0000:81:00.0"), STARTED)
    host.output("dmesg", said(NO_FIRMWARE, GAVE_UP, pci="0000:81:00.0"))
    assert codes_of(host) == ["firmware-not-booting", "no-subnet-manager"]


@pytest.mark.parametrize(
    ("aliases", "fix"),
    [
        ('mlxcx "pciex15b3,1013"\n', "pkg install driver/network/hermon"),
        ('hermon "pciex15b3,634a"\n', "update_drv -a -i '\"pci15b3,634a\"' hermon"),
        ('hermon "pci15b3,634a"\n', "grep hermon /var/adm/messages"),
    ],
)
def test_illumos_is_told_the_next_step_only(aliases, fix):
    host = HostBuilder().without("/*").text("/etc/driver_aliases", aliases).output("prtconf", UNATTACHED)
    [finding] = findings_of(host)
    assert finding.fix.endswith(fix)


def test_the_survey_drops_the_windows_of_other_devices():
    log = f"pci 0000:00:1c.0: BAR 13: no space for [io size 0x1000]\npci {PCI}: {NO_BAR}\n"
    assert healthy().output("dmesg", log).survey().logs.kernel == [f"pci {PCI}: {NO_BAR}"]
