"""Each way of installing, run from outside the checkout with no ansible.cfg of ours, so without pipelining too."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.command import CHECKOUT
from support.fresh_rack import assert_provisioned, write_site


@pytest.fixture
def outside(rack, tmp_path):
    configuration = tmp_path / "ansible.cfg"
    configuration.write_text(f"[ssh_connection]\ncontrol_path_dir = {rack.folder}/control\n")
    write_site(rack)
    return {"ANSIBLE_CONFIG": str(configuration), "ANSIBLE_HOME": str(tmp_path / "home"), "PYTHONPATH": ""}


def provision_and_check(rack, programs, env):
    assert_provisioned(rack, rack.playbook("linkup.rdma.provision", program=programs / "ansible-playbook", env=env))

    # From here on, a stale copy in the user's own collections folder would break the command if it were used.
    stale = Path(env["ANSIBLE_HOME"], "collections/ansible_collections/linkup/rdma/plugins/plugin_utils")
    stale.mkdir(parents=True)
    (stale / "__init__.py").write_text("raise SystemExit('the stale copy was used')\n")
    check = [programs / "linkup", "check", "-i", rack.inventory]
    done = subprocess.run(check, env=rack.environment | env, cwd="/", capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("The inventory is valid: 2 hosts.\n", "")


def test_a_wheel(rack, outside, environment_with, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT], check=True, capture_output=True)
    provision_and_check(rack, environment_with(*tmp_path.glob("*.whl")), outside)


def test_a_git_url(rack, outside, environment_with):
    provision_and_check(rack, environment_with(f"git+file://{CHECKOUT}"), outside)


def test_a_galaxy_tarball(rack, outside, environment_with, tmp_path):
    programs = environment_with("ansible-core", "--requirement", CHECKOUT / "meta/ee-requirements.txt")

    def galaxy(*arguments):
        command = [programs / "ansible-galaxy", "collection", *arguments]
        subprocess.run(command, env=rack.environment | outside, cwd=tmp_path, check=True, capture_output=True)

    galaxy("build", CHECKOUT)
    galaxy("install", "--offline", *tmp_path.glob("linkup-rdma-*.tar.gz"))
    assert_provisioned(rack, rack.playbook("linkup.rdma.provision", program=programs / "ansible-playbook", env=outside))
