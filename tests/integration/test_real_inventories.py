"""One site, written down and run in the ways that sites really do it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab.rack import HostSpec
from support.command import linkup
from support.fresh_rack import codes_by_host, report_of

PARTITIONS = [{"name": "storage", "pkey": "0x0010", "full": ["node01"], "limited": ["compute"]}]
SITE = {"rdma_ports": {"mode": "ib"}, "rdma_default_partition": "full", "rdma_partitions": PARTITIONS}
GROUPS = {"subnet_managers": ["node01"], "compute": ["node02"]}


@pytest.fixture(scope="module")
def rack(make_shared_rack):
    return make_shared_rack(2)


def as_yaml(folder, hosts, access):
    children = {group: {"hosts": dict.fromkeys(names)} for group, names in GROUPS.items()}
    everything = {"hosts": hosts, "vars": access | SITE, "children": children}
    (folder / "hosts.yml").write_text(yaml.safe_dump({"all": everything}))
    return [folder / "hosts.yml"]


def as_ini_from_windows(folder, hosts, access):
    lines = [" ".join([name, *(f"{key}={value}" for key, value in own.items())]) for name, own in hosts.items()]
    lines += [line for group, names in GROUPS.items() for line in ("", f"[{group}]", *names)]
    lines += ["[all:vars]", *(f"{key}={value!r}" for key, value in (access | SITE).items())]
    (folder / "hosts").write_text("\n".join(lines), newline="\r\n")
    return [folder / "hosts"]


def as_folder_with_jinja_and_vault(folder, hosts, access):
    def vault(*arguments):
        command = [Path(sys.executable).with_name("ansible-vault"), *arguments]
        command += ["--vault-password-file", folder.parent / "password"]
        return subprocess.run(command, check=True, stdin=subprocess.DEVNULL, capture_output=True, text=True).stdout

    for name in ("group_vars/all", "host_vars"):
        (folder / name).mkdir(parents=True)
    (folder / "groups.ini").write_text("".join(f"[{group}]\n{names[0]}\n" for group, names in GROUPS.items()))
    for name, own in hosts.items():
        (folder / f"host_vars/{name}.yml").write_text(yaml.safe_dump(own))
    partition = {"name": "{{ tenant }}", "pkey": "{{ secret_key }}", "full": "{{ groups.subnet_managers }}"}
    site = {**access, "rdma_ports": "{{ {'mode': 'IB'} }}", "rdma_partitions": [partition | {"limited": "compute"}]}
    inline = vault("encrypt_string", "--name", "rdma_default_partition", "full")
    (folder / "group_vars/all/site.yml").write_text(yaml.safe_dump(site) + inline)
    (folder / "group_vars/all/vault.yml").write_text("tenant: storage\nsecret_key: '0x0010'\n")
    vault("encrypt", folder / "group_vars/all/vault.yml")
    return [folder]


def as_script_and_second_source(folder, hosts, access):
    listing = {**{group: {"hosts": names} for group, names in GROUPS.items()}, "_meta": {"hostvars": hosts}}
    (folder / "cmdb").write_text(f"#!/bin/sh\ncat <<'END'\n{json.dumps(listing)}\nEND\n")
    (folder / "cmdb").chmod(0o755)
    (folder / "rdma.yml").write_text(yaml.safe_dump({"all": {"vars": access | SITE}}))
    return [folder / "cmdb", folder / "rdma.yml"]


@pytest.fixture(scope="module")
def read_as(rack, tmp_path_factory):
    """What the playbook plans, and the partitions.conf of the command, from the site in one form."""
    secret = tmp_path_factory.getbasetemp() / "password"
    secret.write_text("only for this test\n")
    environment = rack.environment | {"ANSIBLE_VAULT_PASSWORD_FILE": str(secret)}
    guids = {host.name: {"rdma_port_guids": f"{host.cards[0].ports[0].guid:#018x}"} for host in rack}
    plain = json.loads(rack.write_inventory(host_vars=guids).read_text())["all"]

    def read(form):
        sources = form(tmp_path_factory.mktemp("site"), plain["hosts"], plain["vars"])
        options = [word for source in sources for word in ("-i", source)]
        playbook = [Path(sys.executable).with_name("ansible-playbook"), *options, "linkup.rdma.provision", "--check"]
        run = subprocess.run(playbook, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        printed = linkup("partitions", *options, env=environment)
        assert (run.returncode, printed.returncode) == (0, 0), run.stdout + run.stderr + printed.stderr
        return run.stdout.partition("The plan (check mode")[2].partition("TASK [")[0], printed.stdout

    return read


def test_every_form_gives_the_same_plan_and_the_same_partitions(read_as, rack):
    plan, partitions = read_as(as_yaml)
    assert "partitions.conf" in plan
    assert f"{rack['node02'].cards[0].ports[0].guid:#018x}=limited" in partitions
    for form in (as_ini_from_windows, as_folder_with_jinja_and_vault, as_script_and_second_source):
        assert read_as(form) == (plan, partitions), form.__name__


def test_tags_and_limit_as_an_ordinary_user_without_pipelining(make_rack):
    rack = make_rack([HostSpec(name, installed=False) for name in ("node01", "node02")])
    report = str(rack.inventory.with_name("report.json"))
    rack.write_inventory({"ansible_user": "tester", "rdma_report_json": report}, groups={"subnet_managers": ["node01"]})
    untouched = rack["node02"].changes()

    def provision(*options):
        return rack.playbook("linkup.rdma.provision", "--limit", "node01", *options, env={"ANSIBLE_PIPELINING": "0"})

    run = provision("--tags", "drivers")
    assert codes_by_host(rack) == {"node01": ["no-subnet-manager"]}, run.stdout
    assert not rack["node01"].exists("/usr/sbin/opensm")

    run = provision("--tags", "fabric,prove")
    assert codes_by_host(rack) == {"node01": []}, run.stdout
    assert report_of(rack)["node01"]["ports"][0]["proven"]
    assert rack["node02"].changes() == untouched
