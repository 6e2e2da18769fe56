"""What a case is, and the hosts and log lines that the tables share."""

from typing import NamedTuple

from ..hosts import HostBuilder, healthy

PCI = "0000:41:00.0"
PORT = "/sys/class/infiniband/mlx5_0/ports/1"
OPENSM_LOG = "/var/log/opensm.log"
STARTED = "firmware version: 20.39.1002"
GAVE_UP = "probe with driver mlx5_core failed with error -22"
NO_BAR = "BAR 0: no space for [mem size 0x02000000 64bit pref]"
NO_FIRMWARE = "mlx5_function_setup:1236:(pid 182): Firmware over 120000 MS in pre-initializing state, aborting"
OTHER_SYMBOL = "{}: disagrees about version of symbol ib_register_client".format
UNATTACHED = "        pci15b3,634a (driver not attached)"
ATTACHED = "        pci15b3,634a, instance #0"


def said(*messages, pci=PCI):
    return "".join(f"[   {at}.500000] mlx5_core {pci}: {message}\n" for at, message in enumerate(messages))


def logged(host, *messages):
    return host.output("dmesg", said(*messages))


def slot(width, speed="16.0 GT/s PCIe"):
    files = {"current_link_width": width, "max_link_width": 16, "current_link_speed": speed}
    return HostBuilder().card(driver="mlx5_core", max_link_speed="16 GT/s", **files).port().stack()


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
