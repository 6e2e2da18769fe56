"""The addresses and paths that the host, the cards and the switch agree on. The scripts in bin/ repeat a few."""

import os
import socket

HOME = "/opt/lab"
CARDS = f"{HOME}/cards"
RUN = "/run/lab"
PCI = "0000:41:00.0"
# The only name that ibsim's library gives a device.
DEVICE = "ibsim0"
IBSIM_PORT, CARD_PORT = 7070, 7001


def port_guid(number):
    return 0x0002C90300000001 + 0x10 * number


def simulator_address(number):
    """On eth2, so that management packets still flow while a test cuts the link that carries RDMA."""
    return f"10.9.1.{number}"


SWITCH = (simulator_address(1), 7000)


def tell_systemd_ready():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
