"""Lists Linkup's public surface without its wording. Each line is one fact that users may rely on."""

import json
import os
import re
import subprocess
import sys
import typing
from pathlib import Path

import typer.main
import yaml
from pydantic import BaseModel

from ansible_collections.linkup.rdma.plugins.module_utils.devices import port_record
from ansible_collections.linkup.rdma.plugins.module_utils.maintenance import journal, marks, run_lock, stack_record
from ansible_collections.linkup.rdma.plugins.module_utils.network import interface
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.opensm import previous, stored
from ansible_collections.linkup.rdma.plugins.module_utils.subjects.probe.command import make_parser
from ansible_collections.linkup.rdma.plugins.plugin_utils.cli.main import app
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.model import Report
from ansible_collections.linkup.rdma.plugins.plugin_utils.report.prometheus import prometheus_report
from ansible_collections.linkup.rdma.plugins.plugin_utils.rollout.notes import Note
from ansible_collections.linkup.rdma.plugins.plugin_utils.sources.capture import Capture
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.firmware.cache import Reading
from ansible_collections.linkup.rdma.plugins.plugin_utils.subjects.opensm.known import KnownGuids
from support.cases import CASES
from support.command import CHECKOUT, linkup

_SCHEMA_KEYWORDS = ("type", "default", "const", "pattern", "minimum", "maximum", "exclusiveMinimum", "minItems")


def modules():
    paths = (CHECKOUT / "plugins/modules").glob("[a-z]*.py")
    public = [f"linkup.rdma.{path.stem}" for path in paths if "linkup.rdma.private" not in path.read_text()]
    output = subprocess.check_output(
        [Path(sys.executable).with_name("ansible-doc"), "--json", *public],
        env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "collections")},
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    )
    for full_name, page in json.loads(output).items():
        name = full_name.rpartition(".")[2]
        yield from _options(name, page["doc"].get("options"), "suboptions")
        yield from _returned(f"{name} returns ", page["return"])
        for mode, attribute in page["doc"].get("attributes", {}).items():
            yield f"{name} supports {mode}: {attribute['support']}"


def roles():
    for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml"):
        for entry, spec in yaml.safe_load(path.read_text())["argument_specs"].items():
            yield from _options(f"{path.parents[1].name}/{entry}", spec.get("options"), "options")


def playbooks():
    for path in CHECKOUT.glob("playbooks/*.yml"):
        yield path.stem
        yield from (f"{path.stem} --tags {tag}" for tag in _tags(path))


def inventory():
    schema = json.loads(linkup("schema").stdout)
    yield from _schema("", schema, schema.get("$defs"), is_input=True)


def command():
    for name, subcommand in typer.main.get_command(app).commands.items():
        yield name
        yield f"{name} requires: {sum(parameter.required for parameter in subcommand.params)}"
        arguments = [parameter for parameter in subcommand.params if parameter.param_type_name == "argument"]
        for position, argument in enumerate(arguments, 1):
            yield f"{name} argument {position}: takes {'many' if argument.nargs < 0 else argument.nargs}"
        for option in (parameter for parameter in subcommand.params if parameter not in arguments):
            takes = "nothing" if option.is_flag else "many" if option.multiple else option.nargs
            for spelling in (*option.opts, *option.secondary_opts):
                yield f"{name} {spelling}: takes {takes}, default {option.default}"
    # The probe has a parser of its own, since it also runs on hosts.
    for action in make_parser("probe")._actions:
        for spelling in action.option_strings:
            yield f"probe {spelling}: default {action.default}"
            yield from (f"probe {spelling} {choice}" for choice in action.choices or ())


def report():
    schema = Report.model_json_schema()
    yield from _schema("", schema, schema["$defs"], is_input=False)


def metrics():
    unknown = dict.fromkeys(("pci", "guid", "link_layer", "rate_gbps", "firmware", "psid", "card", "model", "pkeys"))
    port = {**unknown, "device": "d", "port": 1, "state": "ACTIVE", "wanted": True, "proven": True, "probe": None}
    finding = dict.fromkeys(("code", "severity", "subject", "seen", "wanted", "fix"), "")
    text = prometheus_report(Report(hosts={"host": {"verdict": "ok", "ports": [port], "findings": [finding]}}))
    yield from re.findall(r"^# TYPE (.*)", text, re.MULTILINE)
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.MULTILINE):
        yield from (f"{name} label {label}" for label in re.findall(r'(\w+)="', labels))


def findings():
    """A severity belongs to a finding and not to its code. test_rules.py checks these cases against the product."""
    yield from linkup("explain").stdout.split()
    yield from (f"{case.code} can be: {case.severity}" for case in CASES)


def stored_files():
    """A baseline is a capture. tests/fixtures has a sample of each format, which other tests read."""
    on_hosts = {
        journal.path_of("PCI", "json"): (journal.FORMAT, _keys("", journal.Journal)),
        marks.PATH: (marks.FORMAT, _keys("marks.", marks.Mark)),
        port_record.PATH: (
            port_record.FORMAT,
            [*_keys("ports.", port_record.RecordedPort), *_keys("probe.", port_record.InstalledProbe)],
        ),
        stack_record.RECORD: (stack_record.FORMAT, _keys("", stack_record.Record)),
        run_lock.PATH: (run_lock.FORMAT, _keys("", run_lock.Run)),
        "previous opensm files": (stored.FORMAT, _keys("", previous.State)),
        "IPoIB stamp": (interface.FORMAT, ()),
    }
    models = {"capture": Capture, "port-guids.json": KnownGuids, "canary note": Note, "firmware cache": Reading}
    on_controller = {
        name: (max(typing.get_args(model.model_fields["format"].annotation)), _keys("", model))
        for name, model in models.items()
    }
    for name, (number, keys) in (on_hosts | on_controller).items():
        yield from (f"{name}: format {readable}" for readable in range(1, number + 1))
        yield from (f"{name}: key {key}" for key in keys)


PARTS = (modules, roles, playbooks, inventory, command, report, metrics, findings, stored_files)


def _options(owner, options, nested):
    options = options or {}
    # One line for all of them, so that a new required option is a change and not an addition.
    yield f"{owner} requires: {sorted(name for name, option in options.items() if option.get('required'))}"
    for name, option in options.items():
        path = f"{owner}.{name}"
        kind = " of ".join(filter(None, (option.get("type", "str"), option.get("elements"))))
        yield f"{path}: {kind}, default {option.get('default')}"
        yield from (f"{path} choice {choice}" for choice in option.get("choices", ()))
        yield from (f"{path} alias {alias}" for alias in option.get("aliases", ()))
        if nested in option:
            yield from _options(path, option[nested], nested)


def _returned(prefix, values):
    for name, value in (values or {}).items():
        yield f"{prefix}{name}: " + " of ".join(filter(None, (value["type"], value.get("elements"))))
        yield from _returned(f"{prefix}{name}.", value.get("contains"))


def _tags(playbook):
    for play in yaml.safe_load(playbook.read_text()):
        yield from play.get("tags", ())
        if imported := play.get("ansible.builtin.import_playbook"):
            yield from _tags(playbook.parent / imported)


def _schema(path, node, definitions, *, is_input):
    """Alternatives and references are merged into their place, so the names of private classes do not show."""
    children = [(path, choice) for keyword in ("anyOf", "oneOf", "allOf") for choice in node.get(keyword, ())]
    if "$ref" in node:
        children.append((path, definitions[node["$ref"].rpartition("/")[2]]))
    children += [(f"{path}.{name}".lstrip("."), child) for name, child in node.get("properties", {}).items()]
    children += [(f"{path}[]", node.get("items")), (f"{path}.*", node.get("additionalProperties"))]
    yield from (f"{path} {keyword} {node[keyword]}" for keyword in _SCHEMA_KEYWORDS if keyword in node)
    yield from (f"{path} choice {choice}" for choice in node.get("enum", ()))
    if is_input and "properties" in node:
        yield f"{path} requires: {sorted(node.get('required', ()))}"
    for child_path, child in children:
        if isinstance(child, dict):
            yield from _schema(child_path, child, definitions, is_input=is_input)


def _keys(prefix, annotation):
    if typing.get_origin(annotation) is None and hasattr(annotation, "_fields"):
        fields = typing.get_type_hints(annotation)
    elif isinstance(annotation, type(BaseModel)):
        fields = {field.alias or name: field.annotation for name, field in annotation.model_fields.items()}
    else:
        for argument in typing.get_args(annotation):
            yield from _keys(prefix, argument)
        return
    for name, inner in fields.items():
        yield prefix + name
        yield from _keys(f"{prefix}{name}.", inner)
