"""How the commands open an inventory. No host is contacted."""

import json

import pytest

from support.command import linkup

PLUGIN = """
from ansible.plugins.inventory import BaseInventoryPlugin

class InventoryModule(BaseInventoryPlugin):
    NAME = "site.assets.rack"

    def parse(self, inventory, loader, path, cache=True):
        inventory.add_host("node01.example")
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def why_unreachable(inventory, **environment):
    run = linkup("doctor", "-i", inventory, "--json", env=environment)
    assert (run.returncode, run.stderr) == (1, "")
    (host,) = json.loads(run.stdout)["hosts"].values()
    return host["findings"][0]["seen"]


def test_an_inventory_plugin_is_found_by_the_collections_path_of_ansible_cfg(tmp_path, monkeypatch):
    monkeypatch.delenv("ANSIBLE_COLLECTIONS_PATH", raising=False)
    write(tmp_path / "own/ansible_collections/site/assets/plugins/inventory/rack.py", PLUGIN)
    config = write(tmp_path / "ansible.cfg", "[defaults]\ncollections_path = own\n")
    inventory = write(tmp_path / "rack.yml", "plugin: site.assets.rack\n")
    run = linkup("check", "-i", inventory, env={"ANSIBLE_CONFIG": str(config)})
    assert (run.stdout, run.stderr) == ("The inventory is valid: 1 host.\n", "")


def test_a_copy_on_ansible_s_own_path_is_never_run(tmp_path):
    stale = tmp_path / "stale"
    for name in ("module_utils/devices", "plugin_utils/engine"):
        write(stale / f"ansible_collections/linkup/rdma/plugins/{name}/__init__.py", "raise SystemExit('stale')")
    inventory = write(tmp_path / "hosts", "node01.example ansible_connection=winrm\n")
    assert "is winrm" in why_unreachable(inventory, ANSIBLE_COLLECTIONS_PATH=str(stale))


@pytest.mark.parametrize("name", ["ansible_become_exe", "ansible_ssh_common_args"])
def test_an_open_quotation_is_named_with_its_variable(tmp_path, name):
    host = {"ansible_become": True, "ansible_ssh_args": "-o ProxyCommand=false", name: "it's"}
    inventory = write(tmp_path / "hosts.json", json.dumps({"all": {"hosts": {"node01.example": host}}}))
    assert why_unreachable(inventory) == f"{name}: No closing quotation"


@pytest.mark.parametrize("arguments", [["check", "-i"], ["init", "-o"]])
def test_a_path_that_the_system_refuses_is_bad_input(arguments):
    run = linkup(*arguments, "x" * 300)
    assert (run.returncode, run.stderr.count("\n"), "File name too long" in run.stderr) == (2, 1, True)
