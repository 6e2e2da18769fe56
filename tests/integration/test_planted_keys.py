"""A key goes through every playbook and command, and is found only in the files that opensm needs.

The tests run in order, on one rack."""

import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lab.rack import HostSpec, wait_until
from support import roots
from support.command import LINKUP_IN_SANDBOX, linkup
from support.keys import IN_A_FILE, KEY, RIGHT, WRONG, traces

CONF = "/etc/opensm/opensm.conf"
# Where opensm and the way back need the key.
ROOT_ONLY = {CONF, "/etc/opensm/before-linkup.opensm.conf", "/var/lib/linkup/opensm/previous.json"}
LOUD = ("-vvv", "--diff")
# It sees each command line of the tools that need the M_Key, however short their lives are.
SPY = """#!/bin/sh
echo "$0 $*" >> /run/spied
[ ! -e /run/hang ] || { touch /run/hangs; sleep 60; }
exec /usr/sbin/ibnetdiscover "$@"
"""


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    rack = make_shared_rack([HostSpec("sm", packages=["opensm"]), HostSpec("a")])
    rack["sm"].write(CONF, "".join(f"{line}\n" for line in IN_A_FILE), 0o600)
    rack["sm"].write("/usr/local/sbin/ibnetdiscover", SPY, 0o755)
    return rack


@pytest.fixture(scope="module")
def environment(rack, tmp_path_factory):
    """As Ansible comes, without pipelining. The key is in a vault."""
    folder = tmp_path_factory.mktemp("controller")
    (folder / "password").write_text("lab\n")
    environment = {
        "ANSIBLE_VAULT_PASSWORD_FILE": str(folder / "password"),
        "ANSIBLE_PIPELINING": "0",
        "TMPDIR": str(folder),
    }
    vault = rack.inventory.parent / "group_vars/all/vault.yml"
    vault.parent.mkdir(parents=True)
    vault.write_text(f"vault_key: '{KEY}'\n")
    program = Path(sys.executable).with_name("ansible-vault")
    subprocess.run(
        [program, "encrypt", vault],
        env=os.environ | environment,
        check=True,
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return rack.environment | environment


def write_site(rack, **options):
    keys = dict.fromkeys(RIGHT[:-1], "{{ vault_key }}")
    variables = {
        "rdma_sm_adopt": True,
        "rdma_sm_options": {**keys, "key_mgr_seed": [], "qos": True, "m_key_protection_level": 2, **options},
    }
    # Not a key, but as secret as any vault value.
    drain = {"rdma_activation_drain": "true {{ vault_key }}", "rdma_activation_resume": "true"}
    rack.write_inventory(variables | drain, groups={"subnet_managers": ["sm"]})


def leftovers(rack, environment):
    """The files with the key, on the controller and the hosts."""
    folders = (rack.inventory.parent, Path(environment["TMPDIR"]), rack.folder / "ansible")
    files = {path for folder in folders for path in folder.rglob("*") if path.is_file()}
    found = {str(path) for path in files if traces(path.read_bytes())}
    for host in rack:
        places = "/etc/opensm /etc/systemd/system /root/.ansible/tmp /run/spied /var/lib/linkup /var/log/opensm*"
        found.update(host.run(f"grep -rlis -e {KEY[2:]} -e {int(KEY, 16)} {places}", check=False).stdout.split())
    return found


def command_lines():
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            lines.append(path.read_bytes())
    return b"\n".join(lines)


def test_no_wrong_shape_is_quoted(rack, environment, tmp_path):
    shapes = [*WRONG, f"rdma_sm_options: {{m_key: '{{{{ {KEY} | '}}"]
    hosts = "".join(f"    host{number}.example: \n      {shape}\n" for number, shape in enumerate(shapes))
    (tmp_path / "hosts.yml").write_text(f"all:\n  hosts:\n{hosts}")
    checked = linkup("check", "-i", tmp_path / "hosts.yml")
    assert (checked.returncode, traces(checked.stdout + checked.stderr)) == (2, []), checked.stderr
    assert f"host{len(shapes) - 1}.example" in checked.stderr

    write_site(rack, m_key="{{ vault_key }}z")
    run = rack.playbook("linkup.rdma.provision", *LOUD, env=environment)
    assert ("m_key is not a key" in run.stdout, traces(run.stdout)) == (True, []), run.stdout


def test_a_run_that_is_killed_in_the_read_back_leaves_no_key(rack, environment, tmp_path):
    write_site(rack)
    rack["sm"].write("/run/hang", "")
    command = [Path(sys.executable).with_name("ansible-playbook"), "-i", rack.inventory, "linkup.rdma.provision", *LOUD]
    with open(tmp_path / "output", "wb") as output:
        run = subprocess.Popen(
            command,
            env=environment,
            cwd=rack.inventory.parent,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(lambda: rack["sm"].exists("/run/hangs") or run.poll() is not None, 300)
        assert run.poll() is None, (tmp_path / "output").read_text()
        assert traces(command_lines()) == []
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
    assert list((rack.folder / "ansible").rglob("linkup/*"))
    assert (leftovers(rack, environment), traces((tmp_path / "output").read_bytes())) == (ROOT_ONLY, [])
    rack["sm"].reboot()
    rack["sm"].run("rm -f /run/hang")


@pytest.mark.parametrize("playbook", ["provision", "validate", "reboot"])
def test_no_playbook_shows_it(rack, environment, playbook):
    run = rack.playbook(f"linkup.rdma.{playbook}", *LOUD, env=environment | {"ANSIBLE_PIPELINING": "1"})
    assert (run.returncode, traces(run.stdout)) == (0, []), run.stdout[-5000:]


def test_no_command_shows_it(rack, environment, tmp_path):
    inventory, conf = ("-i", rack.inventory), tmp_path / "opensm.conf"
    conf.write_text(rack["sm"].read("/etc/opensm/before-linkup.opensm.conf"))
    written = rack.inventory.parent
    for arguments in (
        ("check", *inventory),
        ("doctor", *inventory, "--json"),
        ("capture", *inventory, "-o", written / "captures"),
        ("doctor", written / "captures"),
        ("init", *inventory, "-o", written / "starter"),
        ("partitions", *inventory),
        ("partitions", "--import", conf),
    ):
        run = linkup(*arguments, env=environment)
        assert (run.returncode, traces(run.stdout + run.stderr)) == (0, []), (arguments, run.stdout, run.stderr)


def test_nor_do_the_commands_that_read_no_inventory(rack, tmp_path):
    root = roots.debian(tmp_path / "root")
    root.write(CONF[1:], "".join(f"{line}\n" for line in (*IN_A_FILE, f"guid 0x2c9030001 # m_key {KEY}")))
    root.write("etc/default/opensm", f'PORTS="0x2c9030001" OPTIONS="-k {KEY}"\n')
    junit, html = tmp_path / "image.xml", tmp_path / "image.html"
    for arguments, shown in (
        (("image", root.path, "--junit", junit, "--html", html), "cloned-opensm-guid"),
        (("image", root.path, "--json"), "cloned-opensm-guid"),
        (("explain", "sm-options-lost"), "sm-options-lost"),
        (("schema",), "rdma_sm_options"),
    ):
        run = linkup(*arguments, cwd=root.path / "etc/opensm")
        assert (shown in run.stdout, traces(run.stdout + run.stderr)) == (True, []), (arguments, run.stdout, run.stderr)
    assert traces(junit.read_text() + html.read_text()) == []
    run = rack["sm"].run([*LINKUP_IN_SANDBOX, "probe"], check=False)
    assert (run.returncode < 2, bool(run.stdout), traces(run.stdout + run.stderr)) == (True, True, []), run.stderr


def test_only_root_reads_the_files_that_have_it(rack, environment):
    assert leftovers(rack, environment) <= ROOT_ONLY
    assert "-z /dev/stdin" in rack["sm"].read("/run/spied")
    search = f"grep -rlis {KEY[2:]} /etc/opensm /var/lib/linkup /var/cache/opensm"
    assert CONF in rack["sm"].run(search).stdout
    # The simulated ports keep no M_Key, so guid2mkey has none here.
    assert rack["sm"].run("stat -c %a /var/cache/opensm").stdout == "700\n"
    assert rack["sm"].run(search, user="tester", check=False).stdout == ""


def test_retiring_the_manager_does_not_show_it(rack, environment):
    run = rack.playbook(
        "linkup.rdma.retire",
        "--limit",
        "all",
        "-e",
        "rdma_activation_last_manager=allow",
        *LOUD,
        env=environment | {"ANSIBLE_PIPELINING": "1"},
    )
    assert (run.returncode, traces(run.stdout)) == (0, []), run.stdout[-5000:]
    assert leftovers(rack, environment) <= ROOT_ONLY
