"""Today's cards, in the sysfs that Linux 6.12's mlx5_ib gives them. Each adds to a HostBuilder."""

from .hosts import HostBuilder

DEVICES, PCI = "/sys/class/infiniband", "/sys/bus/pci/devices"
XDR, NDR = "800 Gb/sec (4X XDR)", "400 Gb/sec (4X NDR)"
BRIDGE = "0000:05:00"


def connectx8(host, guid=0x800, pci="0000:41:00.0", device="mlx5_0", smi="smi0"):
    host.card(pci, "15b3:1023", "mlx5_core").port(device, guid=guid, rate=XDR)
    host.text(f"{DEVICES}/{device}/ports/1/cap_mask", "0xa751ec48\n")
    for plane in range(1, 5) if smi else ():
        host.port(smi, plane, guid=guid, rate=XDR).text(f"{DEVICES}/{smi}/ports/{plane}/cap_mask", "0xa750e848\n")
    return host


def b200(guid=0x700):
    """The card for the NVSwitches has the lowest address and the first names. The fabric's card is mlx5_4."""
    host = HostBuilder()
    for number in range(4):
        vpd = "SMDL=SW_MNG\nRV" if number >= 2 else "RV"
        host.card(f"{BRIDGE}.{number}", "15b3:1021", "mlx5_core", vpd=vpd, **{"class": "0x020700"})
        host.port(f"mlx5_{number}", guid=guid + 0x10 + 2 * number, rate="100 Gb/sec (4X EDR)")
    host.card("0000:41:00.0", "15b3:1021", "mlx5_core", vpd="RV", **{"class": "0x020700"})
    return host.port("mlx5_4", guid=guid, rate=NDR)


def ethernet(host, pci, device, pci_id="15b3:101d", gbps=100, state="ACTIVE", guid=0x900):
    rate, physical_state = f"{gbps} Gb/sec", "Disabled" if state == "DOWN" else None
    return host.card(pci, pci_id, "mlx5_core").port(device, 1, guid, state, physical_state, "Ethernet", rate)


def without_roce(host, device):
    host.text(f"{DEVICES}/{device}/ports/1/cap_mask", "0x00000000\n")
    return host.without(f"{DEVICES}/{device}/ports/*/gids/*")


def switchdev(host, pci="0000:81:00.0", device="mlx5_1", uplink="ACTIVE"):
    """Port 2 represents a virtual function that is in use, and port 12 is the uplink."""
    host.card(pci, "15b3:101d", "mlx5_core")
    for number in range(1, 13):
        state = {2: "ACTIVE", 12: uplink}.get(number, "DOWN")
        host.port(device, number, 0x8FF + number, state, "Disabled" if state == "DOWN" else None, "Ethernet")
    return without_roce(host, device)


def idle_function(host, pci="0000:41:00.2", device="mlx5_2"):
    host.card(pci, "15b3:101c", "mlx5_core").port(device, guid=1, state="DOWN", physical_state="LinkUp")
    host.links[f"{PCI}/{pci}/physfn"] = "0000:41:00.0"
    return host.text(f"{DEVICES}/{device}/ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0000:0000\n")


def bonded(*statuses):
    host = ethernet(HostBuilder(), "0000:41:00.0", "mlx5_bond_0").card("0000:41:00.1", "15b3:101d", "mlx5_core")
    for number, status in enumerate(statuses):
        interface = f"{PCI}/0000:41:00.{number}/net/ens1f{number}"
        host.text(f"{interface}/bonding_slave/mii_status", f"{status}\n").links[f"{interface}/master"] = "bond0"
    return host.stack()


def installed(host):
    """With the whole stack. An SMI device has no verbs device."""
    host.stack()
    smi = [path for path, text in host.texts.items() if path.endswith("/ibdev") and text.startswith("smi")]
    return host.without(*smi)
