"""A key in each wrong and right shape reaches no message, survey, capture or pickle."""

import copy
import json
import pickle
import subprocess
import sys
from unittest.mock import Mock

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.base.files import FileChange
from ansible_collections.linkup.rdma.plugins.module_utils.base.finding import InvalidValue
from ansible_collections.linkup.rdma.plugins.module_utils.base.secret import Secret, hide_keys
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import previous
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm.facts import OPENSM_FACTS
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import InventoryError
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.planning import make_plan
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner import sealed
from ansible_collections.linkup.rdma.plugins.plugin_utils.runner.opensm_module import render_options
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import to_capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.collected import Collected
from support.command import CHECKOUT
from support.fabrics import member
from support.keys import IN_A_FILE, KEY, RIGHT, WRONG, traces
from support.racks import make_inventory, make_rack


@pytest.mark.parametrize("written", WRONG)
def test_a_mistyped_key_is_refused_and_not_quoted(written):
    with pytest.raises(InventoryError) as in_inventory:
        make_inventory(["sm"], yaml.safe_load(written))
    with pytest.raises(InvalidValue) as in_module:
        render_options(yaml.safe_load(written.replace("rdma_", "")))
    assert traces(f"{in_inventory.value} {in_module.value}") == []


@pytest.mark.parametrize("name", RIGHT)
@pytest.mark.parametrize("value", [KEY, int(KEY, 16)])
def test_a_key_does_not_print_with_the_settings_or_the_plan(name, value, tmp_path):
    variables = {"rdma_sm_options": {name: value}}
    rack = make_rack({"sm": member(1)}, variables, groups={"subnet_managers": ["sm"]}, folder=tmp_path)
    plan = make_plan(rack)
    [step] = plan.steps["opensm"]["sm"]
    assert traces(step.args.rendered.secrets.reveal())
    assert traces(f"{rack} {plan}") == []


def test_a_stopped_module_is_not_sent_its_keys():
    assert render_options({"state": "stopped", "sm_options": {"m_key": KEY}})[0] == {"state": "stopped"}


@pytest.mark.parametrize("line", IN_A_FILE)
def test_a_key_in_opensm_conf_reaches_no_survey_or_capture(line):
    host = member(1).text("/etc/opensm/opensm.conf", f"lmc 2\n{line}\n")
    host.text("/etc/sysconfig/opensm", f'OPTIONS="--smkey {KEY} -k{KEY}"\n')
    host.text("/var/log/opensm.log", f"ERR 2F18: Got SM with sm_key {KEY} that doesn't match\n")
    capture = to_capture(Collected("sm", host.evidence())).model_dump_json()
    assert ("lmc 2" in capture, traces(f"{capture} {OPENSM_FACTS.of(host.survey())}")) == (True, [])


@pytest.mark.parametrize(("line", "mode"), [(f"# m_key {KEY}", 0o600), (f"m_key={KEY}", 0o600), ("# tuned", 0o644)])
def test_a_restored_opensm_conf_is_private_though_opensm_passes_over_its_key(line, mode, monkeypatch):
    modes = []
    monkeypatch.setattr(previous, "apply_change", lambda change, mode: modes.append(mode))
    previous.write(FileChange("/etc/opensm/opensm.conf", "", f"lmc 2\n{line}\n"), Mock(check_mode=False), "restore")
    assert modes == [mode]


@pytest.mark.parametrize(
    "text", ["pkey: 0x0010", "Q_Key=0x1b", "sm_key differs from that of sm1", "m_key_lease_period 60"]
)
def test_what_is_no_key_stays(text):
    assert hide_keys(text) == text


def test_a_secret_is_not_stored_by_accident():
    secret = Secret(KEY)
    assert traces(f"{secret} {secret!r} {[secret]}") == []
    assert copy.deepcopy(secret) == secret
    for store in (json.dumps, yaml.safe_dump, yaml.dump, pickle.dumps):
        with pytest.raises((TypeError, yaml.YAMLError)):
            store(secret)


def test_what_is_sealed_opens_in_this_process_only():
    content = sealed.dumps({"key": Secret(KEY), "vaulted": KEY})
    assert (sealed.loads(content), traces(content)) == ({"key": Secret(KEY), "vaulted": KEY}, [])
    code = f"import sys, {sealed.__name__} as sealed; sealed.loads(sys.stdin.buffer.read())"
    other = subprocess.run(
        [sys.executable, "-c", code], input=content, capture_output=True, cwd=CHECKOUT / "collections"
    )
    assert b"InvalidTag" in other.stderr
