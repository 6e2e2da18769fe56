"""Runs the exported probe on a guest or a sandbox."""

import json
from typing import NamedTuple

from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.probe.standalone import standalone_probe

PROGRAM = "/usr/local/bin/linkup-probe"


class Probed(NamedTuple):
    status: int
    ports: list
    findings: list

    @property
    def codes(self):
        return [finding["code"] for finding in self.findings]

    @property
    def port(self):
        (only,) = self.ports
        return only

    def only_error(self, code):
        assert (self.status, self.codes) == (1, [code]), self.findings
        assert not any(port["proven"] for port in self.ports)
        return self.findings[0]


def export_probe(path):
    path.write_bytes(standalone_probe())
    path.chmod(0o755)
    return path


def install_probe(guest):
    guest.copy(export_probe(guest.machine.folder / "linkup-probe"), PROGRAM)


def run_probe(host, options="", *, before="", user="root"):
    """`before` is shell text, such as a ulimit or a variable."""
    done = host.run(f"{before} {PROGRAM} --json {options}", user=user, check=False)
    assert done.stdout, done.stderr
    (report,) = json.loads(done.stdout)["hosts"].values()
    return Probed(done.returncode, [port["probe"] for port in report["ports"]], report["findings"])
