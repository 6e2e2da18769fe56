"""Holds each module's documentation to its argument spec, which no Ansible tool that runs offline does."""

import importlib

import pytest
import yaml

from ansible_collections.linkup.rdma.plugins.module_utils.devices.cards import Card
from ansible_collections.linkup.rdma.plugins.module_utils.devices.ports import Port
from ansible_collections.linkup.rdma.plugins.module_utils.devices.survey import Survey
from ansible_collections.linkup.rdma.plugins.module_utils.devices.system import System
from support.command import CHECKOUT

NAMES = sorted(path.stem for path in (CHECKOUT / "plugins/modules").glob("[a-z]*.py"))
MODULES = {name: importlib.import_module(f"ansible_collections.linkup.rdma.plugins.modules.{name}") for name in NAMES}
# The others only document an action on the controller.
HOST_MODULES = [name for name, module in MODULES.items() if hasattr(module, "ARGUMENT_SPEC")]


def documented_options(name):
    documentation = yaml.safe_load(MODULES[name].DOCUMENTATION)
    options = dict(documentation.get("options") or {})
    for fragment in documentation.get("extends_documentation_fragment", []):
        source = importlib.import_module(
            f"ansible_collections.linkup.rdma.plugins.doc_fragments.{fragment.split('.')[2]}"
        )
        options.update(yaml.safe_load(source.ModuleDocFragment.DOCUMENTATION)["options"])
    return options


def contract(options, nested):
    return {
        name: {
            "type": option.get("type", "str"),
            "elements": option.get("elements"),
            "required": option.get("required", False),
            "default": option.get("default"),
            "choices": sorted(option.get("choices", ())),
            "aliases": sorted(option.get("aliases", ())),
            "options": contract(option.get(nested) or {}, nested),
        }
        for name, option in options.items()
    }


def test_every_module_is_public_or_says_that_it_is_not():
    public = {name for name, module in MODULES.items() if "linkup.rdma.private" not in module.DOCUMENTATION}
    assert public == {
        *("facts", "kernel", "drivers", "firmware", "port_mode", "activate", "opensm", "ipoib", "probe"),
        *("card_settings", "gpu", "roce", "roce_qos", "sriov"),
    }
    assert public <= set(HOST_MODULES)


def test_the_documented_facts_exist():
    documented = yaml.safe_load(MODULES["facts"].RETURN)["ansible_facts"]["contains"]["rdma"]["contains"]
    assert set(documented) <= set(Survey._fields)
    for name, record in {"system": System, "cards": Card, "ports": Port}.items():
        assert set(documented[name]["contains"]) <= set(record._fields)


@pytest.mark.parametrize("name", HOST_MODULES)
def test_the_documentation_agrees_with_the_argument_spec(name):
    documented, accepted = (
        contract(documented_options(name), "suboptions"),
        contract(MODULES[name].ARGUMENT_SPEC, "options"),
    )
    # Where the module parses a mapping itself, to take every spelling, only the documentation lists its keys.
    for option, shape in documented.items():
        if option in accepted and not accepted[option]["options"]:
            shape["options"] = {}
    assert documented == accepted


@pytest.mark.parametrize("name", NAMES)
def test_the_examples_use_the_module_and_only_its_options(name):
    tasks = [task for entry in yaml.safe_load(MODULES[name].EXAMPLES) for task in entry.get("tasks", [entry])]
    calls = [task[f"linkup.rdma.{name}"] or {} for task in tasks if f"linkup.rdma.{name}" in task]
    assert calls
    assert {option for call in calls for option in call} <= set(documented_options(name))


@pytest.mark.parametrize("name", HOST_MODULES)
def test_the_return_values_are_described(name):
    returned = yaml.safe_load(MODULES[name].RETURN)
    assert {"changes", "findings"} <= set(returned)
    assert all({"description", "returned", "type"} <= set(value) for value in returned.values())
