"""Only a port whose own address is in a VRF is excused from reaching itself."""

from types import SimpleNamespace

import pytest

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Finding, Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import Port
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe import host, targets
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.failures import NoAnswer
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.targets import Target


@pytest.mark.parametrize(
    ("failure", "in_vrfs", "code"),
    [
        (NoAnswer, ["eth1.7"], "probe-needs-peer"),
        (NoAnswer, ["eth1"], "probe-failed"),
        (NoAnswer, [], "probe-failed"),
        (Refusal, ["eth1.7"], "probe-failed"),
    ],
)
def test_no_answer_on_an_address_in_a_vrf_asks_for_a_peer(tmp_path, monkeypatch, failure, in_vrfs, code):
    interfaces = tmp_path / "mlx5_0/ports/1/gid_attrs/ndevs"
    interfaces.mkdir(parents=True)
    (interfaces / "3").write_text("eth1.7\n")
    monkeypatch.setattr(targets, "DEVICES", str(tmp_path))

    def work(parent):
        raise failure(Finding("probe-failed", "mlx5_0/1", "no bytes moved", "bytes moved", "reset the card"))

    attempt = host._excused_in_vrf(work, Target(Port("mlx5_0", 1, 1), None), in_vrfs)
    with pytest.raises(Refusal) as raised:
        attempt(SimpleNamespace(values={"gid_index": 3}))
    assert raised.value.finding.code == code
