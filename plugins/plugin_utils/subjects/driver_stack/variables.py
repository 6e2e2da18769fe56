"""The variable rdma_driver."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from ....module_utils.base.finding import InvalidValue
from ....module_utils.subjects.driver_stack.compare import INBOX, Wanted, offline_repository, parse_doca_version
from ...core.inventory import InvalidVariable, Inventory
from ...core.settings import Settings
from ...core.variable_types import AlsoWrittenAs, ControllerPath, Model

_VERSION_IN_NAME = re.compile(r"doca-host[-_]([0-9]+\.[0-9]+\.[0-9]+)")


def _url(*schemes: str) -> BeforeValidator:
    def parse(value: object) -> str:
        text = str(value).strip()
        # It is written into the package manager's files, in which these characters end a value or stand for one.
        if not re.fullmatch(rf"({'|'.join(schemes)})://[^\s\[\]\"'#$,?\\]+", text, re.ASCII) or not text.isascii():
            raise InvalidValue(f"is not a plain URL; write one that begins with {':// or '.join(schemes)}://")
        address = urlsplit(text)
        if "@" in address.netloc:
            raise InvalidValue("has a user name, which every user of the host could read; use a mirror without a login")
        if bool(address.netloc) == (address.scheme == "file"):
            raise InvalidValue("has the wrong number of slashes; write https://HOST/PATH or file:///PATH")
        return text

    return BeforeValidator(parse)


class Driver(Model):
    """With no key given, this is the distribution's stack."""

    doca: Annotated[str, BeforeValidator(parse_doca_version)] | None = Field(
        default=None, description="The DOCA version, such as 3.2.1. With a package, the default is that in its name."
    )
    repository: Annotated[str, _url("https", "http", "file")] | None = Field(
        default=None,
        description="The URL of your mirror: the directory that holds the versions, or the one repository for this "
        "host. The default is NVIDIA's.",
    )
    key: Annotated[str, _url("https", "file")] | None = Field(
        default=None,
        description="The URL of the key that signs the repository. The default is the key in the repository.",
    )
    key_file: ControllerPath | None = Field(
        default=None, description="That key as a file on the controller, relative to the inventory."
    )
    package: ControllerPath | None = Field(
        default=None, description="NVIDIA's offline package doca-host on the controller, in place of a repository."
    )

    @model_validator(mode="after")
    def _fits_together(self) -> "Driver":
        if self.package and self.repository:
            raise InvalidValue("has both a package and a repository; keep one")
        if self.key and self.key_file:
            raise InvalidValue("has both a key and a key_file; keep one")
        if self.version is None and self.model_fields_set:
            raise InvalidValue("does not say which DOCA version; add one, as in doca: 3.2.1")
        if (self.repository or "").startswith("http:") and not (self.key or self.key_file):
            raise InvalidValue("has an http repository, whose own key proves nothing; add key_file, or an https key")
        return self

    @property
    def version(self) -> str | None:
        in_name = _VERSION_IN_NAME.match(self.package.name) if self.package else None
        return self.doca or (in_name[1] if in_name else None)

    @property
    def wanted(self) -> Wanted:
        offline = f"file://{offline_repository(self.version)}" if self.package and self.version else None
        return Wanted(self.version, offline or self.repository, self.key)


def _from_text(value: Any) -> Any:
    if isinstance(value, Mapping) and not value:
        raise InvalidValue("is empty; write inbox or a DOCA version, as in doca-3.2.1")
    if isinstance(value, Mapping | Driver):
        return value
    text = str(value).strip()
    if text.lower() == INBOX:
        return {}
    if text.endswith((".deb", ".rpm")):
        return {"package": text}
    try:
        return {"doca": parse_doca_version(text)}
    except InvalidValue:
        raise InvalidValue(f"{value!r} is no stack; write inbox, or a DOCA version such as doca-3.2.1") from None


class StackSettings(Settings):
    driver: Annotated[Driver, BeforeValidator(_from_text), AlsoWrittenAs("string")] | None = Field(
        default=None,
        description="The RDMA stack: inbox for the distribution's, or a version of NVIDIA's DOCA-OFED. "
        "A change reboots the host, canaries first. Unset, the host keeps the stack that it has.",
        examples=["doca-3.2.1", "inbox", {"doca": "3.2.1", "repository": "https://mirror.example/doca"}],
    )


def files_exist(inventory: Inventory) -> Iterator[InvalidVariable]:
    is_file: dict[Path, bool] = {}
    for name in inventory.enabled:
        driver = StackSettings.of(inventory.hosts[name]).driver
        for key, path in (("package", driver.package), ("key_file", driver.key_file)) if driver else ():
            if path and path not in is_file:
                is_file[path] = path.is_file()
            if path and not is_file[path]:
                yield InvalidVariable(name, f"rdma_driver.{key}", f"{path} is not a file; correct the path")
