"""An inventory error names the file to edit."""

import pytest

from support.command import linkup

FILES = {
    "hosts.yml": "all: {hosts: {a.example: {}, b.example: {net: 10.0.0.1}, c.example: {}}}",
    "group_vars/all.yml": """
rdma_ports: [{mode: fast}]
rdma_ipoib: "{{ net | default('x') }}/24"
rdma_lock_timeout: 60
""",
    "host_vars/c.example.yml": "rdma_lock_timeout: soon",
}


def check(directory, files):
    for name, text in files.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text)
    run = linkup("check", "-i", "hosts.yml", cwd=directory)
    assert run.returncode
    return [line.strip() for line in (run.stdout + run.stderr).splitlines()]


@pytest.fixture(scope="module")
def lines(tmp_path_factory):
    return check(tmp_path_factory.mktemp("inventory"), FILES)


@pytest.mark.parametrize(
    "start",
    [
        "group_vars/all.yml: rdma_ports[0].mode: ",
        "group_vars/all.yml: a.example, c.example: rdma_ipoib[0]",
        "host_vars/c.example.yml: c.example: rdma_lock_timeout: ",
    ],
)
def test_the_file_is_named_and_the_hosts_unless_all_that_use_it_have_the_error(lines, start):
    assert any(line.startswith(start) for line in lines), lines
