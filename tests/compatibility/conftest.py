"""Other Pythons, other releases of Ansible and other ways to install. These tests download, so they stand apart."""

import shutil
import subprocess
import sys

import pytest

from lab.rack import Rack, why_unavailable
from support.fresh_rack import fresh_hosts


@pytest.fixture
def rack():
    if reason := why_unavailable():
        pytest.skip(reason)
    with Rack(fresh_hosts()) as running:
        yield running


@pytest.fixture(scope="session")
def python_of(tmp_path_factory):
    """Gives a real Python of that version, from conda-forge."""

    def make(version):
        if not shutil.which("micromamba"):
            pytest.skip(f"Python {version} comes from micromamba, which is not installed")
        prefix = tmp_path_factory.getbasetemp() / f"python{version}"
        if not prefix.exists():
            create = ["micromamba", "create", "-q", "-y", "--override-channels", "-c", "conda-forge", "-p", prefix]
            subprocess.run([*create, f"python={version}"], check=True, stdout=subprocess.DEVNULL)
        return prefix / "bin/python"

    return make


@pytest.fixture(scope="session")
def environment_with(tmp_path_factory):
    """Makes a virtual environment, and gives its bin folder."""

    def make(*requirements, python=sys.executable):
        folder = tmp_path_factory.mktemp("environment")
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", *requirements], check=True)
        return folder / "bin"

    return make
