"""Faults of ports, cables and the subnet."""

from ..hosts import HostBuilder, healthy
from ..pasted import (
    EMPTY_READ,
    NO_CLASS,
    NO_UMAD_DEVICE,
    REFUSED_TYPE,
    UNEQUAL_TYPES,
    Pasted,
    failed_bind,
    ibstat,
    opensm_log,
)
from .building import ATTACHED, PCI, PORT, Case, logged, roce, said, with_opensm

BAD_CABLE = "Port module event[error]: module 0, Cable error, Bad or shorted cable/module"
UNPLUGGED = "Port module event: module 0, Cable unplugged"
NO_JOIN = "ib0: {}multicast join failed for ff12:401b:ffff:0000:0000:0000:{}, status -22".format
DUPLICATE = "report_duplicated_guid: ERR 0D01: Found duplicated node GUID."
MASTER = "sminfo: sm lid 1 sm guid 0x2c90300000099, activity count 9 priority 0 state 3 SMINFO_MASTER"


def with_spare(**spare):
    host = HostBuilder().card(driver="mlx5_core").port().card("0000:41:00.1", driver="mlx5_core")
    return host.port("mlx5_1", guid=0x0002C90300000021, **spare).stack()


def at_rates(*rates):
    return Pasted(*(ibstat(device=f"mlx4_{at}", guid=at, rate=rate) for at, rate in enumerate(rates)))


CASES = [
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
    Case("link-degraded", healthy(rate="100 Gb/sec (2X HDR)"), "100", healthy(), ports={"min_rate": 200}),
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
        "sm-platform-unsupported",
        Pasted(ATTACHED, failed_bind(NO_UMAD_DEVICE)),
        "do not start opensm here",
        Pasted(failed_bind(NO_UMAD_DEVICE)),
        instead=("sm-bind-failed",),
    ),
]
