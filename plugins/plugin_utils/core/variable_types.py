"""The building blocks of the inventory's models. Each takes any spelling that is unambiguous."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    ValidationInfo,
    model_validator,
)
from pydantic_core import CoreSchema

from ...module_utils.base import identifiers
from ...module_utils.base.finding import InvalidValue
from ...module_utils.devices.port_options import given_keys

Item = TypeVar("Item")


def suggestion(word: str, known: Iterable[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in known}
    near = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return by_lower_case[near[0]] if near else None


class Model(BaseModel):
    """A mapping inside a variable. Its keys are read as those of a module's option are."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        return value if isinstance(value, cls) else given_keys(value, list(cls.model_fields))


class Variables(BaseModel):
    """Each field is the variable rdma_<field>, and has a default and a description.

    Fields are validated one by one, so that a value which many hosts share is validated once. So no field or model
    validators here: put a check in the field's type, or in the subject's `check` if it spans variables or hosts.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)


@dataclass(frozen=True)
class AlsoWrittenAs:
    """A JSON type that a validator takes. Pydantic's schema knows only what it gives, so an editor would mark it."""

    json_type: str

    def __get_pydantic_json_schema__(self, parsed: CoreSchema, describe: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [describe(parsed), {"type": self.json_type}]}


def _as_list(value: Any) -> Any:
    return [item for item in value if item is not None] if isinstance(value, list | tuple) else [value]


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise InvalidValue(f"{value} is not a number; write a number")
    return value


def _beside_inventory(path: Path, info: ValidationInfo) -> Path:
    directory: Path = (info.context or {}).get("directory", Path())
    return (directory / os.path.expanduser(path)).absolute()


AnyCase = BeforeValidator(_lower_case)
OneOrMany = Annotated[list[Item], BeforeValidator(_as_list)]
WholeNumber = Annotated[int, BeforeValidator(_not_boolean)]
ControllerPath = Annotated[Path, AfterValidator(_beside_inventory)]
Guid = Annotated[str, BeforeValidator(identifiers.parse_guid)]
