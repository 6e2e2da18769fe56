"""The card's service. It sleeps until a module, an interface, the switch or bin/tell-card has news."""

import contextlib
import json
import os
import select
import socket

from ...card.face import DOWN, PortStatus
from ...card.state import Card
from .kernel import Kernel, loaded_modules
from .wiring import CARD_PORT, CARDS, HOME, PCI, SWITCH, tell_systemd_ready

NETLINK_KOBJECT_UEVENT, KERNEL_EVENTS = 15, 1
LINKS_AND_IPV4_ADDRESSES = 0x11
STARTED_BEFORE = f"{HOME}/started"


class Driver:
    def __init__(self, card):
        self._card, self._kernel, self._status = card, Kernel(card), PortStatus()
        self._switch = socket.socket(type=socket.SOCK_DGRAM)
        self._switch.bind(("", CARD_PORT))
        self._switch.settimeout(10)
        self._requests = socket.create_server(("127.0.0.1", CARD_PORT))
        self._modules = _subscribe(NETLINK_KOBJECT_UEVENT, KERNEL_EVENTS)
        self._interfaces = _subscribe(socket.NETLINK_ROUTE, LINKS_AND_IPV4_ADDRESSES)

    def serve(self):
        # The switch may still hold the link from before a reboot.
        self._ask_switch(False)
        self._refresh()
        tell_systemd_ready()
        while True:
            ready = select.select([self._requests, self._switch, self._modules, self._interfaces], [], [])[0]
            if self._requests in ready:
                self._answer()
            elif self._has_news():
                self._refresh()

    def _has_news(self):
        statuses = _waiting(self._switch)
        if statuses:
            self._status = _status_in(statuses[-1])
        drivers = [event for event in _waiting(self._modules) if b"@/module/ib_" in event or b"@/module/mlx" in event]
        return any((statuses, drivers, _waiting(self._interfaces)))

    def _answer(self):
        with self._requests.accept()[0] as caller:
            request, _, details = caller.makefile().readline().strip().partition(" ")
            if request == "reset":
                self._set_link(False)
            elif request == "set":
                self._card.set(**json.loads(details))
            self._has_news()
            self._refresh()
            with contextlib.suppress(ConnectionError):
                caller.sendall(b"done\n")

    def _refresh(self):
        card, modules = self._card, loaded_modules()
        self._kernel.follow(modules)
        driven = f"{card.model.driver}_ib" in modules and not card.recovery
        self._set_link(driven and card.modes[0] == "ib" and card.has_link(card.ports[0]))
        self._kernel.show(modules, self._status)

    def _set_link(self, linked):
        # If the switch is silent, node01 is rebooting; it will speak first when it is back.
        with contextlib.suppress(TimeoutError):
            while (self._status.state != DOWN) != linked:
                self._ask_switch(linked)
                self._status = _status_in(self._switch.recv(4096))

    def _ask_switch(self, linked):
        self._switch.sendto(json.dumps([self._card.ports[0].guid, linked]).encode(), SWITCH)


def _status_in(message):
    status = PortStatus(*json.loads(message))
    return status._replace(pkeys=tuple(status.pkeys))


def _subscribe(family, groups):
    events = socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, family)
    events.bind((0, groups))
    return events


def _waiting(source):
    messages = []
    while select.select([source], [], [], 0)[0]:
        try:
            messages.append(source.recv(65536))
        except OSError:
            # The kernel dropped events, and any of them may have been a driver's.
            messages.append(b"@/module/mlx")
    return messages


def main():
    card = Card(CARDS, PCI)
    if os.path.exists(STARTED_BEFORE):
        card.record("reboot")
        card.restart("reboot")
    open(STARTED_BEFORE, "w").close()
    Driver(card).serve()


if __name__ == "__main__":
    main()
