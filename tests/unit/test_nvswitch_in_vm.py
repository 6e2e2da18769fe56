"""The NVSwitch card of an HGX board, where a virtual machine gives each of its functions a slot of its own."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.evidence import scopes
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import FLASH, LINKED_IB_PORT
from support.hosts import HostBuilder

B200 = "Nvidia ConnectX-7 mezz internal for Nvidia Umbriel system"
B300 = "ConnectX7 mezz for Nvidia B300 NVL8 Umbriel System"


def kept_of(vpd):
    (row,) = (row for row in scopes.ROWS if row.paths[0].endswith("/vpd"))
    return row.kept(f"\x82\0{vpd}RV\x01".encode())


@pytest.mark.parametrize("name", [B200, B300])
def test_the_functions_without_the_mark_are_no_cards_either(name):
    host = HostBuilder()
    for number, vpd in enumerate([name, name, f"{name} SMDL=SW_MNG", f"{name} SMDL=SW_MNG", "ConnectX-7 HHHL"]):
        host.card(f"0000:0{number + 1}:00.0", "15b3:1021", "mlx5_core", vpd=kept_of(vpd))
        host.port(f"mlx5_{number}", guid=0x700 + number)
    scoped = [list(scopes.instances(host.evidence(), each)) for each in (FLASH, LINKED_IB_PORT)]
    assert scoped == [["0000:05:00.0"], ["mlx5_4/1"]]
    assert [card.pci for card in host.survey().cards] == ["0000:05:00.0"]
