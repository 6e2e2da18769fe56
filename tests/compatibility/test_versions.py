import json
import subprocess

import tomllib

from support.command import CHECKOUT
from support.fresh_rack import assert_provisioned, write_site

DEPENDENCIES = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["dependencies"]


def test_all_host_code_imports_on_python_3_6(python_of):
    package = CHECKOUT / "plugins/module_utils"
    # module.py alone needs Ansible's own code, which only a real run supplies.
    names = [
        ".".join(("ansible_collections.linkup.rdma", *path.relative_to(CHECKOUT).with_suffix("").parts))
        for path in package.rglob("[a-z]*.py")
        if path != package / "base/module.py"
    ]
    program = "import importlib, sys\nfor name in sys.argv[1:]: importlib.import_module(name)"
    done = subprocess.run(
        [python_of("3.6"), "-B", "-c", program, *names], cwd=CHECKOUT / "collections", capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_the_oldest_ansible_drives_hosts_with_python_3_6(rack, python_of, environment_with):
    programs = environment_with("ansible-core~=2.16.0", *DEPENDENCIES, python=python_of("3.10"))
    write_site(rack, python=python_of("3.6"))
    assert_provisioned(rack, rack.playbook("linkup.rdma.provision", program=programs / "ansible-playbook"))


def test_the_newest_ansible_through_ansible_runner(rack, python_of, environment_with, tmp_path):
    programs = environment_with("ansible-runner", *DEPENDENCIES, python=python_of("3.13"))
    write_site(rack)
    run = subprocess.run(
        [programs / "ansible-runner", "run", tmp_path, "--inventory", rack.inventory, "-p", "linkup.rdma.provision"],
        env={**rack.environment, "PATH": f"{programs}:{rack.environment['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert_provisioned(rack, run)
    events = [json.loads(path.read_text()) for path in tmp_path.glob("artifacts/*/job_events/*.json")]
    [stats] = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
    assert stats["artifact_data"]["rdma_report"]["hosts"]["node01"]["verdict"] == "ok"
