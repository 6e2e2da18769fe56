"""Faults of the bus, the kernel modules and the firmware."""

from ansible_collections.linkup.rdma.plugins.module_utils.devices.kernel_modules import CORE_MODULES

from ..hosts import ALL_MODULES, HostBuilder, healthy
from ..pasted import (
    Pasted,
    lsmod,
)
from .building import (
    ATTACHED,
    GAVE_UP,
    NO_BAR,
    NO_FIRMWARE,
    OTHER_SYMBOL,
    PCI,
    STARTED,
    UNATTACHED,
    Case,
    logged,
    said,
    slot,
)

BANDWIDTH = "63.008 Gb/s available PCIe bandwidth"
NARROW = f"{BANDWIDTH}, limited by 8.0 GT/s PCIe x8 link at 0000:40:01.1 (capable of 252.048 Gb/s)"
CONNECTX3 = "41:00.0 Network controller: Mellanox Technologies MT27500 Family [ConnectX-3]"
OFED_VIB = "net-ib-core    1.8.2.4-1OEM.500.0.0.472560    Mellanox  PartnerSupported  2020-01-01"
MLX4_VIB = "net-mlx4-en    {}-1vmw.550.0.0.1331820    VMware  VMwareCertified  2020-01-01".format


def dark(loaded=None, *, pci_id="15b3:101b", driver=None):
    """A card with no RDMA device, on a host that has the whole stack."""
    host = HostBuilder().card(pci_id=pci_id, driver=driver).stack()
    return host if loaded is None else host.loaded([*loaded, *CORE_MODULES])


def vendor(host, release):
    return host.text("/usr/bin/ofed_info", f"echo MLNX_OFED_LINUX-{release}:\n")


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
    Case(
        "esxi-driver-conflict",
        Pasted(OFED_VIB, MLX4_VIB("1.9.7.0")),
        "esxcli software vib remove -n net-mlx4-en,",
        Pasted(MLX4_VIB("1.9.7.0")),
    ),
    Case("driver-not-attached", Pasted(UNATTACHED), "pkg install driver/network/hermon", Pasted(ATTACHED)),
]
