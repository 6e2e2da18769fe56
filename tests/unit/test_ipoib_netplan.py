"""IPoIB beside the files that the real netplan generates."""

import fnmatch
import shutil
import subprocess
from pathlib import PurePosixPath

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import Refusal
from ansible_collections.linkup.rdma.plugins.module_utils.evidence.rows import kept_lines
from ansible_collections.linkup.rdma.plugins.module_utils.network.configuration import ROWS
from support.ipoib import ipoib_host, work_on
from support.racks import codes_of

pytestmark = pytest.mark.skipif(not shutil.which("netplan"), reason="needs netplan.io")

PARENT = {"address": "10.10.0.1/24"}
CHILD = {"pkey": "0x0010", "address": "10.20.0.1/24"}
HARDWARE = "80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:11"
NETWORKD, NETWORK_MANAGER = RENDERERS = ("networkd", "NetworkManager")


def under_netplan(root, renderer, interface, name="fabric"):
    """A host whose survey has what netplan makes of this interface."""
    source = root / "etc/netplan/50-site.yaml"
    source.parent.mkdir(parents=True)
    ethernets = {name: {**interface, "addresses": ["192.0.2.1/24"]}}
    source.write_text(yaml.safe_dump({"network": {"version": 2, "renderer": renderer, "ethernets": ethernets}}))
    source.chmod(0o600)
    subprocess.run(["netplan", "generate", "--root-dir", root], check=True, capture_output=True)
    host = ipoib_host(renderer.lower())
    for file in (root / "run").rglob("*netplan*"):
        path = f"/{file.relative_to(root)}"
        for row in (row for row in ROWS if any(fnmatch.fnmatch(path, pattern) for pattern in row.paths)):
            host.text(path, kept_lines(file.read_text(), row.lines))
    assert any("netplan" in path for path in host.texts)
    return host


@pytest.mark.parametrize(
    ("renderer", "interface", "name"),
    [
        *((renderer, {"infiniband-mode": "datagram"}, "ib0") for renderer in RENDERERS),
        *((renderer, {"match": {"macaddress": HARDWARE}}, "fabric") for renderer in RENDERERS),
        *((renderer, {"match": {"name": "ib*"}, "infiniband-mode": "datagram"}, "fabric") for renderer in RENDERERS),
        (NETWORKD, {}, "ib0"),
        (NETWORKD, {"match": {"driver": "ib_ipoib"}}, "fabric"),
        (NETWORKD, {"match": {"driver": "mlx5*"}}, "fabric"),
    ],
)
def test_netplans_parent_is_left_alone_unless_adopted(tmp_path, renderer, interface, name):
    host = under_netplan(tmp_path, renderer, interface, name)
    with pytest.raises(Refusal, match=f"ib0 is configured by /run/.*netplan-{name}"):
        work_on(host, PARENT)
    assert [each.name for each in work_on(host, CHILD).wanted] == ["ib0.8010"]
    assert list(work_on(host, PARENT, adopt=True).adopted) == ["ib0"]


@pytest.mark.parametrize(
    ("renderer", "interface"),
    [
        *((renderer, {"match": {"name": "en*"}}) for renderer in RENDERERS),
        (NETWORKD, {"match": {"name": "*", "driver": "ixgbe"}}),
        (NETWORKD, {"match": {"name": "*", "macaddress": "52:54:00:12:34:56"}}),
        (NETWORKD, {"match": {"driver": "mlx5_core"}}),
        (NETWORK_MANAGER, {"match": {"name": "*"}}),
    ],
)
def test_netplans_ethernet_is_no_conflict(tmp_path, renderer, interface):
    assert [each.name for each in work_on(under_netplan(tmp_path, renderer, interface), PARENT).started] == ["ib0"]


def test_linkups_files_come_before_netplans_for_networkd(tmp_path):
    host = under_netplan(tmp_path, NETWORKD, {"match": {"name": "ib*"}})
    own = [change.path for change in work_on(host, PARENT, CHILD, adopt=True).files if change.path.endswith(".network")]
    [theirs] = (PurePosixPath(path).name for path in host.texts if "netplan" in path)
    assert [PurePosixPath(path).name < theirs for path in own] == [True, True]


@pytest.mark.parametrize("renderer", RENDERERS)
@pytest.mark.parametrize("match", ["ib0", "ib*"])
@pytest.mark.parametrize(("mode", "codes"), [("connected", ["ipoib-mode-unsupported"]), ("datagram", [])])
def test_netplans_connected_mode_on_enhanced_ipoib_is_found(tmp_path, renderer, match, mode, codes):
    assert codes_of(under_netplan(tmp_path, renderer, {"match": {"name": match}, "infiniband-mode": mode})) == codes
