"""Racks of two QEMU guests. Each test file gets its own, and may change it."""

import pytest

from lab.guests.cards import fit_cards
from lab.guests.rack import running_rack


@pytest.fixture(scope="module")
def bare_rack():
    """No RDMA package and no RDMA device."""
    with running_rack() as rack:
        yield rack


@pytest.fixture(scope="module")
def soft_roce_rack():
    """The RDMA packages, and the Soft-RoCE device rxe0 in each guest."""
    with running_rack(installed=True) as rack:
        rack.add_soft_roce()
        yield rack


@pytest.fixture(scope="module")
def card_rack():
    """The RDMA packages, and an emulated ConnectX-6 in each guest. No RDMA module is loaded and no opensm runs."""
    with running_rack(installed=True) as rack:
        fit_cards(rack)
        yield rack
