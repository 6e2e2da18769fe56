"""The rack's switch, a service of node01: ibsim, and a socket through which each card links up and hears its status."""

import json
import socket

from ...card.face import PortStatus
from ...fabric import Fabric
from .wiring import CARD_PORT, IBSIM_PORT, RUN, SWITCH, port_guid, simulator_address, tell_systemd_ready

CARDS = {port_guid(number): (simulator_address(number), CARD_PORT) for number in (1, 2)}


def main():
    endpoint = socket.socket(type=socket.SOCK_DGRAM)
    endpoint.bind(SWITCH)

    def announce(guid, status):
        endpoint.sendto(json.dumps(status).encode(), CARDS[guid])

    fabric = Fabric(RUN, list(CARDS), announce, udp_address=(SWITCH[0], IBSIM_PORT))
    # After a reboot of node01, this is how the other card learns that it has to link up again.
    for guid in CARDS:
        announce(guid, PortStatus())
    tell_systemd_ready()
    while True:
        guid, linked = json.loads(endpoint.recv(4096))
        (fabric.link if linked else fabric.unlink)(guid)


if __name__ == "__main__":
    main()
