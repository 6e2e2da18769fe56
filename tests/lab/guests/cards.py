"""Fits the emulated card into running guests, and lets a test look at it and break it."""

import contextlib
import json
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..card.state import Card
from .guest import Guest
from .inside.wiring import CARDS, HOME, PCI, port_guid
from .rack import Rack

LAB = Path(__file__).parents[1]
CODE = ("__init__.py", "images.py", "ibsim.py", "fabric.py", "card/*.py", "guests/__init__.py", "guests/inside/*.py")


def fit_cards(rack: Rack, **options: Mapping[str, Any]) -> None:
    """Give each guest a one-port ConnectX-6. `node01={...}` holds options for its `Card.create`.

    The card shows on the PCI bus at once, and becomes the RDMA device ibsim0 when mlx5_ib is loaded.
    """

    def fit(guest: Guest) -> None:
        home = guest.machine.folder / "lab"
        for folder in ("bin", "units"):
            shutil.copytree(LAB / "guests" / "inside" / folder, home / folder)
        for source in (path for pattern in CODE for path in LAB.glob(pattern)):
            target = home / source.relative_to(LAB.parent)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, target)
        guid = port_guid(rack.guests.index(guest) + 1)
        Card.create(home / Path(CARDS).name, PCI, guid, ports=1, **options.get(guest.name, {}))
        guest.copy(home, HOME)
        switch = "lab-switch.service" if guest is rack.node01 else ""
        guest.run(f"chmod -R a+rX {HOME} && {HOME}/bin/install lab-card.service {switch}")

    rack.on_each(fit)


def card_of(guest: Guest) -> Card:
    """A copy of the guest's card as it is now."""
    folder = guest.machine.folder / "card"
    folder.mkdir(exist_ok=True)
    (folder / f"{PCI}.json").write_text(guest.run(f"cat {CARDS}/{PCI}.json").stdout)
    return Card(folder, PCI)


def change_card(guest: Guest, **changes: object) -> None:
    """`Card.set` in the guest. Returns once sysfs shows it."""
    guest.run(f"{HOME}/bin/tell-card set {shlex.quote(json.dumps(changes))}")


@contextlib.contextmanager
def cable_pulled(rack: Rack, guest: Guest) -> Iterator[None]:
    with rack.link_cut():
        change_card(guest, uncabled=[0])
        try:
            yield
        finally:
            change_card(guest, uncabled=[])
