"""The script that undoes a change to the management link. tests/guests/test_roce.py runs one."""

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.roce import rollback
from support.ipoib import set_addresses
from support.roce import append, configured, entries, roce_host, work_on


def commands_of(work):
    lines = rollback._script(work, [["cp", "saved", "file"]])
    return [line.rpartition(" || ")[2] for line in lines]


@pytest.mark.parametrize(
    ("backend", "hand_back"),
    [("networkd", "networkctl reconfigure rail0"), ("networkmanager", "nmcli --wait 20 device connect rail0")],
)
def test_an_adopted_link_gets_its_files_address_and_default_route_back(backend, hand_back):
    host = set_addresses(roce_host(backend=backend), "rail0", ["192.0.2.1/24"])
    append(host, "ip-routes", "default via 192.0.2.254 dev rail0")
    entry = {**entries()[0], "gateway": "10.1.0.1", "routes": "default"}
    ran = commands_of(work_on(host, entry, {**entry, "address": "10.1.0.99/24", "vlan": 7}, adopt=True))
    expected = [
        "ip link delete rail0.7",
        "ip -4 rule delete from 10.1.0.10 table 22000 priority 22000",
        "ip address delete 10.1.0.10/24 dev rail0",
        "cp saved file",
        hand_back,
        "ip address add 192.0.2.1/24 dev rail0",
        "ip -4 route append 0.0.0.0/0 via 192.0.2.254 dev rail0",
    ]
    assert [command for command in ran if command in expected] == expected


def test_a_vlan_that_was_removed_is_made_again():
    host = configured(roce_host(), {**entries()[0], "vlan": 7})
    assert "ip link add link rail0 name rail0.7 type vlan id 7" in commands_of(work_on(host))
