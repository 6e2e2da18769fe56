"""Finds DOCA's repository for this host, and the keys that sign it."""

import glob
import hashlib
import http.client
import os
import platform
import posixpath
import shutil
import tempfile
import urllib.error
import urllib.request
from typing import Any, List, Optional, Sequence, Type

from ...base.files import read_text, replace_file
from ...base.finding import WHOLE_HOST, Finding, Refusal
from ...devices.system import EL, SUSE, System
from ...maintenance.stack_record import DIRECTORY
from .compare import NVIDIA_REPOSITORY, Wanted, offline_repository
from .tools.base import PackageTool, Repository

_KEY_NAMES = (
    "GPG-KEY-Mellanox.pub",
    "nvidia-doca-debian-gpg-public-key.asc",
    "nvidia-doca-rpm-gpg-public-key.asc",
    "doca_keyring.gpg",
    "RPM-GPG-KEY-doca",
)
_ARMOUR = b"-----BEGIN PGP PUBLIC KEY BLOCK-----"
# A binary keyring begins with the tag of a public key, in OpenPGP's old or new packet format.
_KEY_TAGS = (b"\x98", b"\x99", b"\xc6")
_SECONDS = 60


def locate(wanted: Wanted, key_file: Optional[str], system: System, tool: Type[PackageTool]) -> Repository:
    """`wanted.repository` is either the top of a mirror of NVIDIA's tree, or the directory with the index."""
    top = (wanted.repository or NVIDIA_REPOSITORY).rstrip("/")
    architecture = {"aarch64": "arm64-sbsa"}.get(platform.machine(), platform.machine())
    below = [f"{top}/{wanted.doca}/{name}/{architecture}" for name in distribution_names(system)]
    for url in (*below, top):
        for index in (index for index in tool.INDEXES if _fetch(f"{url}/{index}") is not None):
            keys = _keys(wanted.key, key_file, list(dict.fromkeys((url, top))))
            return Repository(wanted.name, f"{url}/", keys, f"{posixpath.dirname(index) or '.'}/")
    seen = f"there is no {wanted.name} for {system.name} at {below[0]}"
    fix = "choose a DOCA version that supports this distribution, or correct rdma_driver.repository"
    raise Refusal(Finding("driver-version-unavailable", WHOLE_HOST, seen, f"a repository of {wanted.name}", fix))


def distribution_names(system: System) -> List[str]:
    """What NVIDIA calls this system's directory. Before DOCA 3.2, most had the minor release in their names."""
    major, _, minor = (system.version or "").partition(".")
    if system.family == SUSE:
        return [f"sles{major}sp{minor or 0}", f"sles{major}"]
    if system.distribution == "debian":
        point_release = (read_text("/etc/debian_version") or "").strip()
        return [f"debian{version}" for version in dict.fromkeys((major, point_release)) if version[:1].isdigit()]
    if system.family == EL:
        name = "ol" if system.distribution == "ol" else "rhel"
        return [f"{name}{version}" for version in dict.fromkeys((system.version, major))]
    return [f"{system.distribution}{system.version}"]


def unpack_offline(package: str, doca: str, tool: Type[PackageTool]) -> None:
    """Takes the repository out of NVIDIA's doca-host package. Installing that would enable the repository at once."""
    target = offline_repository(doca)
    os.makedirs(os.path.dirname(target), exist_ok=True)
    with tempfile.TemporaryDirectory(dir=DIRECTORY) as directory:
        tool.unpack(package, directory)
        found = glob.glob(f"{directory}/usr/share/doca-host*/repo")
        if len(found) != 1:
            seen = f"{os.path.basename(package)} holds no repository in /usr/share/doca-host*/repo"
            fix = "give rdma_driver.package NVIDIA's doca-host package for this distribution"
            raise Refusal(Finding("driver-version-unavailable", WHOLE_HOST, seen, "a doca-host package", fix))
        shutil.rmtree(target, ignore_errors=True)
        os.rename(found[0], target)


def _keys(key: Optional[str], key_file: Optional[str], directories: Sequence[str]) -> List[str]:
    if key_file or key:
        urls = [key or f"file://{urllib.request.pathname2url(key_file or '')}"]
    else:
        # Whoever can change packages on their way over http could change a key that comes the same way.
        urls = [f"{url}/{name}" for url in directories for name in _KEY_NAMES if not url.startswith("http:")]
    found = (content for content in map(_fetch, urls) if content and (_ARMOUR in content or content[:1] in _KEY_TAGS))
    paths = sorted(set(map(_store_key, found)))
    if not paths:
        seen = f"there is no OpenPGP key at {key or 'the given file' if key or key_file else directories[0]}"
        if not urls:
            seen = f"{directories[0]} is not https, so a key from there proves nothing"
        fix = "set rdma_driver.key to the key's https URL, or to its file on the controller"
        raise Refusal(Finding("driver-repository-failed", WHOLE_HOST, seen, "the key that signs the packages", fix))
    return paths


def _store_key(content: bytes) -> str:
    """Named after its content, so that it never replaces the key of the stack in use. apt goes by the ending."""
    path = f"{DIRECTORY}/keys/{hashlib.sha256(content).hexdigest()[:16]}.{'asc' if _ARMOUR in content else 'gpg'}"
    replace_file(path, content)
    return path


class StayOnHttps(urllib.request.HTTPRedirectHandler):
    """A key that comes over http proves nothing, also at the end of a redirect."""

    def redirect_request(self, req: urllib.request.Request, *answer: Any) -> Optional[urllib.request.Request]:
        target = answer[-1]
        if req.type == "https" and not target.lower().startswith("https:"):
            raise urllib.error.URLError(f"it redirects to {target}, which is not https")
        return super().redirect_request(req, *answer)


def _fetch(url: str) -> Optional[bytes]:
    """The start of a small file, or None if there is no such file."""
    try:
        with urllib.request.build_opener(StayOnHttps).open(url, timeout=_SECONDS) as answer:
            return bytes(answer.read(2**20))
    except (OSError, http.client.HTTPException) as error:
        is_absent = isinstance(getattr(error, "reason", None), (FileNotFoundError, NotADirectoryError))
        # A storage bucket answers 403 for a file that it does not have.
        if is_absent or (isinstance(error, urllib.error.HTTPError) and error.code in (403, 404)):
            return None
        fix = "let the host reach it, or give rdma_driver a repository or a package of your own"
        seen = f"{url} cannot be read: {getattr(error, 'reason', error)}"
        raise Refusal(Finding("driver-repository-failed", WHOLE_HOST, seen, "an answer", fix)) from None
