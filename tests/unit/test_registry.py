"""The rules that every subject keeps."""

import ast
from pathlib import Path

import pytest

from ansible_collections.linkup.rdma.plugins.plugin_utils.core.stage import Stage
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.settings import AllSettings
from ansible_collections.linkup.rdma.plugins.plugin_utils.engine.stages import ROLES, in_running_order
from ansible_collections.linkup.rdma.plugins.plugin_utils.registry import SUBJECTS
from support.command import CHECKOUT

PLUGINS = CHECKOUT / "plugins"
ORDER = [subject.name for subject in SUBJECTS]


def subject_of(path):
    parts = path.relative_to(PLUGINS).parts
    return parts[2] if len(parts) > 2 and parts[1] == "subjects" else None


def imports_of_subjects(path):
    """The modules of other subjects that a file imports."""
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            package = Path(path.parents[node.level - 1], *(node.module or "").split("."))
            modules = {package / each.name if package.is_dir() else package for each in node.names}
            yield from (module for module in modules if subject_of(module) not in (None, subject_of(path)))


def crossings():
    paths = (path.relative_to(PLUGINS) for path in PLUGINS.glob("*_utils/subjects/*/**/*.py"))
    found = {(path, module.relative_to(PLUGINS)) for path in paths for module in imports_of_subjects(PLUGINS / path)}
    assert found
    return sorted(found)


def test_each_directory_is_a_listed_subject():
    directories = {path.parent.name for path in PLUGINS.glob("*_utils/subjects/*/__init__.py")}
    assert sorted([*directories, "rollout"]) == sorted(ORDER)


def test_subjects_import_only_earlier_ones_of_their_side():
    same_side = [(path.parts, module.parts) for path, module in crossings() if path.parts[0] == module.parts[0]]
    assert [(path, module) for path, module in same_side if ORDER.index(module[2]) > ORDER.index(path[2])] == []


def test_the_controller_uses_only_the_api_of_another_subjects_host_code():
    """.importlinter checks the same within each side."""
    across = [(path, module) for path, module in crossings() if path.parts[0] != module.parts[0]]
    assert [f"{path} imports {module}" for path, module in across if module.name != "api"] == []


@pytest.mark.parametrize("layer", ["core", "rollout", "engine"])
def test_the_core_imports_no_subject(layer):
    assert [path.name for path in PLUGINS.glob(f"plugin_utils/{layer}/*.py") if any(imports_of_subjects(path))] == []


def test_subjects_join_only_roles_that_exist():
    assert {role for subject in SUBJECTS for role in subject.roles} == set(ROLES)


def test_each_variable_has_an_example():
    assert [name for name, field in AllSettings.model_fields.items() if not field.examples] == []


def order(**after):
    return "".join(
        stage.name for stage in in_running_order([Stage(name=n, title="", after=a) for n, a in after.items()])
    )


def test_a_later_subject_can_put_its_stage_between_two_others():
    assert order(a=None, b="a", c="b", x="a", y="x") == "axybc"


@pytest.mark.parametrize("after", [{"b": "gone"}, {"b": "c", "c": "b"}])
def test_a_stage_without_a_place_is_an_error(after):
    with pytest.raises(ValueError, match="no first stage: b"):
        order(a=None, **after)
