"""Holds the README and the manual to the product."""

import json
import re
import runpy
import shlex

import jsonschema
import pytest
import typer.main
import yaml

from ansible_collections.linkup.rdma.plugins.plugin_utils.cli.main import app
from ansible_collections.linkup.rdma.plugins.plugin_utils.core.inventory import PREFIX
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings
from support.command import CHECKOUT, linkup
from support.manual import DOCS, PAGES, Section, blocks_in
from support.racks import make_inventory

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def settings_in(value):
    """Each mapping of rdma_ variables, at any depth."""
    if isinstance(value, dict):
        own = {key: item for key, item in value.items() if str(key).startswith(PREFIX)}
        yield from [own] if own else settings_in(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from settings_in(item)


def test_the_generated_files_are_up_to_date(monkeypatch):
    monkeypatch.syspath_prepend(DOCS)
    files = runpy.run_path(str(DOCS / "generate.py"))["files"]()
    assert [name for name, text in files.items() if (CHECKOUT / name).read_text() != text] == [], "run make docs"
    marked = {path for path in CHECKOUT.glob("[pr][lo]*/**/*.yml") if "Written by `make docs`" in path.read_text()}
    assert marked - {CHECKOUT / name for name in files} == set(), "no subject declares these: delete them"


def test_every_page_is_in_the_contents():
    listed = set(PAGES[DOCS / "index.md"].split())
    assert {path.stem for path in DOCS.glob("*.md")} - listed == {"index"}


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", PAGES[path], re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@each_page
def test_example_variables_are_valid(page):
    for block in blocks_in(PAGES[page], "yaml"):
        for variables in settings_in(yaml.safe_load(block)):
            assert {name.removeprefix(PREFIX) for name in variables} <= set(AllSettings.model_fields)
            make_inventory(["node01"], {name: value for name, value in variables.items() if "{{" not in str(value)})


def test_an_editor_with_the_schema_takes_every_example():
    section = Section("docs/inventory.md", "Spellings")
    _, *arguments, _, file = section.code("linkup schema").split()
    assert section.code("# yaml-language-server").endswith(f"$schema=../{file}")
    schema = json.loads(linkup(*arguments).stdout)
    editor = jsonschema.validators.validator_for(schema)(schema)
    editor.check_schema(schema)

    texts = [block for text in PAGES.values() for block in blocks_in(text, "yaml")]
    texts += [path.read_text() for path in (CHECKOUT / "inventories").rglob("*.yml")]
    examples = [variables for text in texts for variables in settings_in(yaml.safe_load(text))]
    assert examples
    assert [error.instance for variables in examples for error in editor.iter_errors(variables)] == []


def test_the_example_inventory_is_checked_as_shown():
    section = Section("docs/inventory.md", "The inventory")
    [line] = section.commands()
    run = linkup(*line.split()[1:], cwd=CHECKOUT)
    assert f"$ {line}\n{run.stdout}" == section.block("console")


@each_page
def test_commands_and_their_options_exist(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"(?:^\$ |^ *- |`)linkup ([a-z][^`\n|>#]*)", PAGES[page], re.MULTILINE):
        name, *words = shlex.split(line)
        known = {"--help", *(option for parameter in commands[name].params for option in parameter.opts)}
        if name == "probe":
            # It has a parser of its own, since it also runs on hosts.
            known |= set(re.findall(r"--[a-z-]+", linkup("probe", "--help").stdout))
        assert {word.strip("[]") for word in words if word.startswith(("-", "[-"))} - {"-"} <= known, line


@each_page
def test_playbooks_and_make_targets_exist(page):
    for name in re.findall(r"ansible-playbook .*linkup\.rdma\.(\w+)", PAGES[page]):
        assert (CHECKOUT / f"playbooks/{name}.yml").exists()
    targets = re.findall(r"^([a-z-]+):", (CHECKOUT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:^\$ |`)make ([a-z-]+)", PAGES[page], re.MULTILINE)) <= set(targets)
    for name in re.findall(r"make bench NAME=([a-z_]+)", PAGES[page]):
        assert (CHECKOUT / f"tests/benchmarks/{name}.py").exists()
