"""Neither the controller nor a host compiles Linkup's code in every run."""

import importlib.util
import subprocess
import sys
import zipfile

from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.bytecode import with_own_bytecode
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.standalone import standalone_probe
from support.command import CHECKOUT


def test_a_host_with_another_python_gets_its_own_bytecode(tmp_path):
    program = standalone_probe()
    assert with_own_bytecode(program) == program
    (built := tmp_path / "built").write_bytes(program)
    with zipfile.ZipFile(built) as ours, (foreign := tmp_path / "foreign").open("wb") as file:
        file.write(b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w") as theirs:
            for name in ours.namelist():
                theirs.writestr(name, b"old!" + ours.read(name)[4:] if name.endswith(".pyc") else ours.read(name))
    (installed := tmp_path / "installed").write_bytes(with_own_bytecode(foreign.read_bytes()))
    assert installed.read_bytes().startswith(b"#!/usr/bin/env python3\n")
    assert zipfile.ZipFile(installed).read("__main__.pyc").startswith(importlib.util.MAGIC_NUMBER)
    where = f"import sys; sys.path[0] = {str(installed)!r}; import linkup_probe.base.plain as m; print(m.__file__)"
    assert subprocess.check_output([sys.executable, "-I", "-c", where], text=True).endswith("plain.pyc\n")


def test_under_ansible_the_controller_uses_pythons_own_loader():
    script = f"""
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader([{str(CHECKOUT / "collections")!r}])
import ansible_collections.linkup.rdma.plugins.plugin_utils.runner
import ansible_collections.linkup.rdma.plugins.module_utils.base.finding as finding
print(type(finding.__loader__).__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "SourceFileLoader\n"
