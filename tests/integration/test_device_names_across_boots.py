import pytest

from lab.rack import HostSpec


@pytest.mark.parametrize(("options", "name"), [({}, "mlx5_0"), ({"device_names": "persistent"}, "ibp65s0")])
def test_installing_rdma_core_renames_nothing_unasked(make_rack, options, name):
    rack = make_rack([HostSpec("node01", installed=False)])
    host = rack["node01"]
    host.run("modprobe mlx5_ib")
    assert rack.module(host, "drivers", options)["changed"]
    assert host.run("ls /sys/class/infiniband").stdout.split() == ["mlx5_0"]
    host.reboot()
    assert host.run("ls /sys/class/infiniband").stdout.split() == [name]
    assert not rack.module(host, "drivers")["changed"]
