"""Keeps downloads, unpacked images and mstflint's result for each file, so that only the first run is slow."""

import base64
import contextlib
import hashlib
import http.client
import netrc
import os
import tempfile
import urllib.request
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel, ValidationError

from ....module_utils.base.files import replace_file
from ....module_utils.base.finding import InvalidValue
from ....module_utils.subjects.firmware.images import MAX_ARCHIVE_MIB, MIB, Image, read_file, sha256_of


class Reading(BaseModel, defer_build=True):
    """`stamps` tell whether the file, or an image that came out of it, has been touched since."""

    format: Literal[1] = 1
    stamps: list[str]
    images: list[Image]


def cache_directory() -> Path:
    directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "linkup", "firmware")
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidValue(f"cannot make {directory} ({error.strerror}); point XDG_CACHE_HOME at a directory") from None
    return directory.absolute()


def images_in(path: str, name: str) -> list[Image]:
    directory = cache_directory()
    note = directory / (hashlib.sha256(os.fsencode(f"{path}\0{name}")).hexdigest() + ".json")
    try:
        reading = Reading.model_validate_json(note.read_bytes())
        if reading.stamps == [_stamp(path), *(_stamp(image.path) for image in reading.images)]:
            return reading.images
    except (FileNotFoundError, ValidationError):
        pass
    images = read_file(path, name, str(directory))
    stamps = [_stamp(path), *(_stamp(image.path) for image in images)]
    replace_file(str(note), Reading(stamps=stamps, images=images).model_dump_json())
    return images


def downloaded(url: str, sha256: str) -> str:
    """The path of the file with this checksum. The server is asked only if the cache lacks it."""
    path = cache_directory() / f"{sha256}.download"
    if path.is_file() and sha256_of(str(path)) == sha256:
        return str(path)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch, "draft")
        _fetch(url, draft)
        got = sha256_of(str(draft))
        if got != sha256:
            raise InvalidValue(f"{without_secrets(url)} has the sha256 {got}; correct the url or the sha256")
        draft.replace(path)
    return str(path)


def without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _fetch(url: str, target: Path) -> None:
    name, limit = without_secrets(url), MAX_ARCHIVE_MIB * MIB
    try:
        with urllib.request.urlopen(_request(url), timeout=30) as response, target.open("wb") as file:
            declared = response.headers.get("Content-Length", "")
            too_large = declared.isdigit() and int(declared) > limit
            while not too_large and (block := response.read(MIB)):
                file.write(block)
                too_large = file.tell() > limit
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise InvalidValue(f"cannot fetch {name} ({error}); correct the url, or name a copy of the file") from None
    if too_large:
        raise InvalidValue(f"{name} is over {MAX_ARCHIVE_MIB} MiB; name the archive of one card's firmware")


def _request(url: str) -> urllib.request.Request:
    """Takes the login from the URL, or else from ~/.netrc. It is not sent on to where the server redirects."""
    parts = urlsplit(url)
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
    request = urllib.request.Request(address, headers={"User-Agent": "linkup"})
    login = f"{unquote(parts.username)}:{unquote(parts.password or '')}" if parts.username else None
    with contextlib.suppress(OSError, netrc.NetrcParseError):
        if not login and (known := netrc.netrc(os.environ.get("NETRC")).authenticators(parts.hostname or "")):
            login = f"{known[0]}:{known[2]}"
    if login:
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
    return request


def _stamp(path: str) -> str:
    status = os.stat(path)
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
