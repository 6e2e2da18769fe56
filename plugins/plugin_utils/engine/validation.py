"""Validates one host's raw variables, and gives its Settings."""

import difflib
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from ...module_utils.base.finding import InvalidValue
from ...module_utils.base.secret import hide_keys, hide_numbers
from ..core.inventory import PREFIX, InvalidVariable
from ..core.settings import Settings
from ..core.untagged import untagged
from .settings import AllSettings

# Other roles use the prefix too (rdma_core_packages), so only a name this close to one of ours is taken for a typo.
NEAR_MISS = 0.8

ENABLED = f"{PREFIX}enabled"
# The others say which of its ports are members of which partitions.
_READ_WHEN_DISABLED = (ENABLED, f"{PREFIX}ports", f"{PREFIX}port_guids")

Problems = list[tuple[str, str]]


class Validator:
    """Validates a value that hosts share only once, which keeps a large rdma_partitions from costing hosts x size."""

    def __init__(self, read_error: type[Exception] = InvalidValue) -> None:
        """`read_error` is what a value raises if it cannot be decrypted or rendered."""
        self._read_error = read_error
        self.invalid: list[InvalidVariable] = []
        self.ignored: set[str] = set()
        # Keyed by the raw value's identity; the entry holds that value, so that its id is not reused.
        self._seen: dict[tuple[str, int, Path], tuple[object, Any, Problems]] = {}

    def settings(
        self, host: str, variables: Mapping[str, Any], render: Callable[[Any], Any], directory: Path
    ) -> Settings:
        if ENABLED in variables and self._field("enabled", variables[ENABLED], render, directory)[0] is False:
            # Its groups' templates may well need variables that it lacks.
            variables = {name: variables[name] for name in _READ_WHEN_DISABLED if name in variables}
        values = {}
        for name in filter(_has_prefix, variables):
            field = name[len(PREFIX) :]
            if name.startswith(PREFIX) and field in AllSettings.model_fields:
                value, problems = self._field(field, variables[name], render, directory)
                if value is not None:
                    values[field] = value
            else:
                problems = list(_near_miss(name))
                self.ignored.add(str(name))
            self.invalid.extend(InvalidVariable(host, variable, hide_keys(problem)) for variable, problem in problems)
        return AllSettings.model_construct(**values)

    def _field(self, field: str, raw: Any, render: Callable[[Any], Any], directory: Path) -> tuple[Any, Problems]:
        key = (field, id(raw), directory)
        if key in self._seen:
            return self._seen[key][1:]
        try:
            written = untagged(raw)
            templated = _has_jinja(written)
            result = _validate(field, untagged(render(raw)) if templated else written, directory)
        except self._read_error as error:
            # Ansible quotes the template, which here may hold a key without its name.
            message = hide_numbers(str(error)) if field == "sm_options" else str(error)
            return None, [(PREFIX + field, f"cannot be read: {message}")]
        except RecursionError:
            return None, [(PREFIX + field, "contains itself; remove the YAML alias from within its own anchor")]
        if not templated:
            self._seen[key] = (raw, *result)
        return result


def _has_prefix(name: object) -> bool:
    return isinstance(name, str) and name.lower().startswith(PREFIX)


@functools.cache
def _near_miss(name: str) -> tuple[tuple[str, str], ...]:
    field = name[len(PREFIX) :].lower()
    near = difflib.get_close_matches(field, AllSettings.model_fields, n=1, cutoff=NEAR_MISS)
    return tuple((name, f"Linkup has no such variable; did you mean {PREFIX}{meant}?") for meant in near)


def _has_jinja(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_has_jinja, value.values()))
    if isinstance(value, list):
        return any(map(_has_jinja, value))
    return isinstance(value, str) and ("{{" in value or "{%" in value)


@functools.cache
def _adapter(field: str) -> TypeAdapter[Any]:
    info = AllSettings.model_fields[field]
    annotation: Any = Annotated[(info.annotation, *info.metadata)] if info.metadata else info.annotation
    return TypeAdapter(annotation)


def _validate(field: str, value: Any, directory: Path) -> tuple[Any, Problems]:
    if value is None:
        return None, []
    try:
        return _adapter(field).validate_python(value, context={"directory": directory}), []
    except ValidationError as error:
        return None, [(PREFIX + field + "".join(_path(detail)), _problem(detail)) for detail in error.errors()]


def _path(detail: ErrorDetails) -> Iterator[str]:
    for step in detail["loc"]:
        yield f"[{step}]" if isinstance(step, int) else f".{step}"


def _problem(detail: ErrorDetails) -> str:
    if detail["type"] == "value_error":
        return str(detail["ctx"]["error"])
    if detail["type"] == "missing":
        return "is missing; add it"
    return f"is {detail['input']!r:.80}, but " + detail["msg"].replace("Input should", "it should")
