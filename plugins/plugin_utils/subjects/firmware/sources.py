"""One entry of rdma_firmware_images, and the images that it leads to."""

import re
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, model_validator

from ....module_utils.base.finding import InvalidValue
from ....module_utils.base.identifiers import quoted_text
from ....module_utils.subjects.firmware.images import Image, files_at
from ...core.variable_types import ControllerPath, Model
from . import cache


def _parse_sha256(value: object) -> str:
    text = quoted_text(value, "a sha256", "9f86d081...").lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", text):
        raise InvalidValue(f"{text!r} is not a sha256; write the 64 hex digits that sha256sum prints")
    return text


def _parse_url(value: object) -> str:
    text = quoted_text(value, "a URL", "https://mirror.example/fw.zip")
    if not re.fullmatch(r"https?://[^\s/]+/\S*", text, re.IGNORECASE):
        raise InvalidValue("is not an http or https URL; write one, or give a file as a plain path")
    try:
        urlsplit(text)
    except ValueError:
        raise InvalidValue("has no valid host name; correct the url") from None
    return text


class ImageSource(Model):
    path: ControllerPath | None = Field(
        default=None, description="A .bin, a .zip or a directory on the controller, relative to the inventory."
    )
    url: Annotated[str, BeforeValidator(_parse_url)] | None = Field(
        default=None, description="The http or https address of a .bin or a .zip. The controller downloads it once."
    )
    sha256: Annotated[str, BeforeValidator(_parse_sha256)] | None = Field(
        default=None, description="The checksum of the file at the url. Required with it."
    )

    @model_validator(mode="after")
    def _one_kind(self) -> "ImageSource":
        if bool(self.path) == bool(self.url) or bool(self.url) != bool(self.sha256):
            raise InvalidValue("write either a path, or a url together with its sha256")
        return self

    @cached_property
    def images(self) -> list[Image]:
        """Read when the inventory is checked. They then travel with it, so a run plans from one state of the files."""
        try:
            if self.url and self.sha256:
                return cache.images_in(cache.downloaded(self.url, self.sha256), cache.without_secrets(self.url))
            return [image for file in files_at(str(self.path)) for image in cache.images_in(file, file)]
        except OSError as error:
            raise InvalidValue(f"{error.filename or self.path}: {error.strerror}; fix that and run again") from None


def from_text(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise InvalidValue("is empty; name a .bin, a .zip or a directory")
    return {"url" if "://" in value else "path": value.strip()}
